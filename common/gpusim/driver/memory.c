// Allocating device memory and pinned host memory, and asking what a pointer points to.
#include "driver/driver.h"

#include <string.h>

enum { ALIGNMENT = 256, PITCH_ALIGNMENT = 512 };

static size_t used[SIM_MAX_DEVICES];

// Never so small that it would come from the heap, so it starts on a page, as the real thing does.
static size_t pinned_bytes(size_t size) {
    return size < SIM_LAZY_BYTES ? SIM_LAZY_BYTES : size;
}

static void finish_buffer(void *object) {
    const sim_buffer *buffer = object;
    sim_allocation *allocation = buffer->allocation;
    if (allocation->device != SIM_HOST)
        used[allocation->device] -= allocation->size;
    else if (!buffer->registered)
        sim_lazy_free(allocation->host, pinned_bytes(allocation->size));
    sim_release(allocation);
}

static sim_buffer *adopt(CUcontext context, sim_allocation *allocation) {
    if (!allocation)
        return NULL;
    sim_buffer *buffer = sim_new((sim_object){SIM_BUFFER, context, finish_buffer}, sizeof *buffer);
    if (!buffer) {
        sim_release(allocation);
        return NULL;
    }
    buffer->allocation = allocation;
    return allocation->owner = buffer;
}

sim_buffer *sim_device_buffer(CUcontext context, size_t size, size_t alignment) {
    if (size > sim_machine()->memory - used[context->device])
        return NULL;
    sim_buffer *buffer = adopt(context, sim_allocate(context->device, size, alignment));
    if (buffer)
        used[context->device] += size;
    return buffer;
}

static CUresult buffer_at(uint64_t address, sim_buffer **buffer) {
    SIM_TRY(sim_ready());
    const sim_allocation *allocation = sim_allocation_at(address);
    SIM_REQUIRE(allocation);
    *buffer = allocation->owner;
    return CUDA_SUCCESS;
}

static CUresult release(uint64_t address, bool pinned, bool registered) {
    SIM_LOCK();
    if (address == 0 && !registered)
        return sim_ready();
    sim_buffer *buffer;
    SIM_TRY(buffer_at(address, &buffer));
    SIM_REQUIRE(buffer->allocation->address == address && !buffer->variable);
    SIM_REQUIRE((buffer->allocation->device == SIM_HOST) == pinned);
    SIM_REQUIRE(buffer->registered == registered);
    SIM_TRY(sim_check_captures(buffer->object.context, false));
    CUresult result = sim_drain(buffer->object.context);
    sim_delete(buffer);
    return result;
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize) {
    SIM_LOCK();
    CUcontext context;
    SIM_TRY(sim_current(&context));
    SIM_REQUIRE(dptr && bytesize > 0);
    SIM_TRY(sim_check_captures(context, false));
    const sim_buffer *buffer = sim_device_buffer(context, bytesize, ALIGNMENT);
    if (!buffer)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *dptr = buffer->allocation->address;
    return CUDA_SUCCESS;
}

CUresult cuMemAllocPitch(CUdeviceptr *dptr, size_t *pPitch, size_t WidthInBytes, size_t Height,
                         unsigned int ElementSizeBytes) {
    SIM_REQUIRE(pPitch && WidthInBytes <= PTRDIFF_MAX);
    SIM_REQUIRE(ElementSizeBytes == 4 || ElementSizeBytes == 8 || ElementSizeBytes == 16);
    *pPitch = (WidthInBytes + PITCH_ALIGNMENT - 1) / PITCH_ALIGNMENT * PITCH_ALIGNMENT;
    size_t bytes;
    return cuMemAlloc(dptr, __builtin_mul_overflow(*pPitch, Height, &bytes) ? SIZE_MAX : bytes);
}

CUresult cuMemFree(CUdeviceptr dptr) {
    return release(dptr, false, false);
}

CUresult cuMemGetInfo(size_t *free, size_t *total) {
    SIM_LOCK();
    CUcontext context;
    SIM_TRY(sim_current(&context));
    if (free)
        *free = sim_machine()->memory - used[context->device];
    if (total)
        *total = sim_machine()->memory;
    return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void **pp, size_t bytesize, unsigned int Flags) {
    SIM_LOCK();
    CUcontext context;
    SIM_TRY(sim_current(&context));
    SIM_REQUIRE(pp && Flags < 2 * CU_MEMHOSTALLOC_WRITECOMBINED);
    SIM_TRY(sim_check_captures(context, false));
    *pp = NULL;
    if (bytesize == 0)
        return CUDA_SUCCESS;
    void *block = sim_lazy_alloc(pinned_bytes(bytesize));
    sim_buffer *buffer = block ? adopt(context, sim_pin(block, bytesize)) : NULL;
    if (!buffer) {
        sim_lazy_free(block, pinned_bytes(bytesize));
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *pp = block;
    return CUDA_SUCCESS;
}

CUresult cuMemAllocHost(void **pp, size_t bytesize) {
    return cuMemHostAlloc(pp, bytesize, 0);
}

CUresult cuMemFreeHost(void *p) {
    return release((uintptr_t)p, true, false);
}

CUresult cuMemHostRegister(void *p, size_t bytesize, unsigned int Flags) {
    SIM_LOCK();
    CUcontext context;
    SIM_TRY(sim_current(&context));
    SIM_REQUIRE(p && (uintptr_t)p < SIM_FIRST_DEVICE_ADDRESS && bytesize > 0 &&
                bytesize <= SIM_FIRST_DEVICE_ADDRESS - (uintptr_t)p);
    SIM_REQUIRE(Flags < 2 * CU_MEMHOSTREGISTER_READ_ONLY);
    if (sim_any_allocation_in((uintptr_t)p, bytesize))
        return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    sim_buffer *buffer = adopt(context, sim_pin(p, bytesize));
    if (!buffer)
        return CUDA_ERROR_OUT_OF_MEMORY;
    buffer->registered = true;
    return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void *p) {
    SIM_LOCK();
    SIM_TRY(sim_ready());
    if (!sim_allocation_at((uintptr_t)p))
        return CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
    return release((uintptr_t)p, true, true);
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *pdptr, void *p, unsigned int Flags) {
    SIM_LOCK();
    sim_buffer *buffer;
    SIM_TRY(buffer_at((uintptr_t)p, &buffer));
    SIM_REQUIRE(pdptr && Flags == 0 && buffer->allocation->device == SIM_HOST);
    *pdptr = (uintptr_t)p;
    return CUDA_SUCCESS;
}

CUresult cuMemGetAddressRange(CUdeviceptr *pbase, size_t *psize, CUdeviceptr dptr) {
    SIM_LOCK();
    SIM_TRY(sim_ready());
    const sim_allocation *allocation = sim_allocation_at(dptr);
    if (!allocation)
        return CUDA_ERROR_NOT_FOUND;
    if (pbase)
        *pbase = allocation->address;
    if (psize)
        *psize = allocation->size;
    return CUDA_SUCCESS;
}

static CUresult give(void *data, uint64_t value, size_t size) {
    uint32_t narrow = value;
    memcpy(data, size == sizeof narrow ? (void *)&narrow : &value, size);
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr ptr) {
    SIM_LOCK();
    sim_buffer *buffer;
    SIM_TRY(buffer_at(ptr, &buffer));
    SIM_REQUIRE(data);
    const sim_allocation *allocation = buffer->allocation;
    bool pinned = allocation->device == SIM_HOST;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        return give(data, (uintptr_t)buffer->object.context, sizeof(void *));
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return give(data, pinned ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE, sizeof(unsigned));
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        return give(data, ptr, sizeof ptr);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        return pinned ? give(data, ptr, sizeof(void *)) : CUDA_ERROR_INVALID_VALUE;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        return give(data, 0, sizeof(unsigned));
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        return give(data, buffer->object.context->device, sizeof(int));
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        return give(data, allocation->address, sizeof ptr);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        return give(data, allocation->size, sizeof(size_t));
    default:
        return CUDA_ERROR_NOT_SUPPORTED;
    }
}
