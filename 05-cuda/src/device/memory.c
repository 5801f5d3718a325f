// Device memory, and copies to and from it.
#include "base/alloc.h"
#include "device/cuda_state.h"

#include <string.h>

static void report_full(gr_cuda_device *device, size_t bytes, gr_error *error) {
    size_t free_bytes = 0, total_bytes = 0;
    device->api->cuMemGetInfo(&free_bytes, &total_bytes);
    gr_fail(error, GR_NO_MEMORY,
            "%s is out of memory: cannot allocate %zu bytes, with %zu MiB free of %zu MiB",
            device->gpu.name, bytes, free_bytes >> 20, total_bytes >> 20);
}

static bool allocate(gr_cuda_device *device, gr_gpu_buffer *buffer, size_t bytes, gr_error *error) {
    CUdeviceptr address = 0;
    CUresult result = device->api->cuMemAlloc(&address, bytes);
    buffer->address = address;
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        report_full(device, bytes, error);
    return gr_cuda_check(device->api, result, "cuMemAlloc", error);
}

gr_pool_block *gr_cuda_create_buffer(void *owner, size_t bytes, gr_error *error) {
    gr_cuda_device *device = owner;
    gr_gpu_buffer *buffer = gr_alloc(1, sizeof *buffer);
    if (!buffer) {
        gr_fail(error, GR_NO_MEMORY, "out of memory");
        return NULL;
    }
    if (gr_cuda_enter(device, error) &&
        gr_cuda_leave(device, allocate(device, buffer, bytes, error)))
        return &buffer->block;
    gr_free(buffer);
    return NULL;
}

void gr_cuda_destroy_buffer(void *owner, gr_pool_block *block) {
    gr_cuda_device *device = owner;
    gr_error ignored = {0};
    gr_gpu_synchronize(&device->gpu, &ignored); // a queued kernel may still use it
    (void)GR_CUDA_CALL_ON(device, &ignored, cuMemFree, ((gr_gpu_buffer *)block)->address);
    gr_free(block);
}

// Moves on to the ring's next segment, and waits only if that has not been emptied since last time.
static bool turn_ring(gr_cuda_device *device, gr_cuda_ring *ring, gr_error *error) {
    int next = (ring->segment + 1) % GR_RING_SEGMENTS;
    const gr_cuda_api *api = device->api;
    if (!GR_CUDA_CALL(api, error, cuEventRecord, ring->emptied[ring->segment], device->stream) ||
        !GR_CUDA_CALL(api, error, cuEventSynchronize, ring->emptied[next]))
        return false;
    ring->segment = next;
    ring->used = 0;
    return true;
}

// A copy from ordinary memory may make the host wait for the stream. One from pinned memory does
// not, but it reads its source later, so the bytes are first put where they can stay.
static bool upload_through_ring(gr_cuda_device *device, CUdeviceptr target, const void *source,
                                size_t bytes, gr_error *error) {
    gr_cuda_ring *ring = &gr_cuda_state_of(device)->ring;
    for (size_t done = 0; done < bytes;) {
        if (ring->used == GR_RING_SEGMENT_BYTES && !turn_ring(device, ring, error))
            return false;
        size_t room = GR_RING_SEGMENT_BYTES - ring->used;
        size_t piece = bytes - done < room ? bytes - done : room;
        char *staged = ring->memory + (size_t)ring->segment * GR_RING_SEGMENT_BYTES + ring->used;
        memcpy(staged, (const char *)source + done, piece);
        if (!GR_CUDA_CALL(device->api, error, cuMemcpyHtoDAsync, target + done, staged, piece,
                          device->stream))
            return false;
        ring->used += (piece + GR_ALIGNMENT - 1) / GR_ALIGNMENT * GR_ALIGNMENT;
        done += piece;
    }
    return true;
}

bool gr_cuda_upload(gr_gpu_device *gpu, gr_gpu_buffer *buffer, size_t offset, const void *source,
                    size_t bytes, gr_error *error) {
    gr_cuda_device *device = (gr_cuda_device *)gpu;
    return gr_cuda_enter(device, error) &&
           gr_cuda_leave(
               device, upload_through_ring(device, buffer->address + offset, source, bytes, error));
}

bool gr_cuda_download(gr_gpu_device *gpu, gr_gpu_buffer *buffer, size_t offset, void *target,
                      size_t bytes, gr_error *error) {
    gr_cuda_device *device = (gr_cuda_device *)gpu;
    return (bytes == 0 || GR_CUDA_CALL_ON(device, error, cuMemcpyDtoHAsync, target,
                                          buffer->address + offset, bytes, device->stream)) &&
           gr_gpu_synchronize(gpu, error);
}

bool gr_cuda_copy(gr_gpu_device *gpu, gr_gpu_buffer *target, size_t target_offset,
                  gr_gpu_buffer *source, size_t source_offset, size_t bytes, gr_error *error) {
    gr_cuda_device *device = (gr_cuda_device *)gpu;
    return GR_CUDA_CALL_ON(device, error, cuMemcpyDtoDAsync, target->address + target_offset,
                           source->address + source_offset, bytes, device->stream);
}

static void free_pinned(gr_cuda_state *state) {
    if (state->pinned)
        state->api.cuMemFreeHost(state->pinned);
    state->pinned = NULL;
    state->pinned_bytes = 0;
}

void *gr_cuda_pinned(gr_cuda_device *device, size_t bytes, gr_error *error) {
    gr_cuda_state *state = gr_cuda_state_of(device);
    if (bytes <= state->pinned_bytes)
        return state->pinned;
    if (!gr_cuda_enter(device, error))
        return NULL;
    free_pinned(state);
    void *memory;
    if (!gr_cuda_leave(device, GR_CUDA_CALL(device->api, error, cuMemHostAlloc, &memory, bytes,
                                            CU_MEMHOSTALLOC_PORTABLE)))
        return NULL;
    state->pinned_bytes = bytes;
    return state->pinned = memory;
}

bool gr_cuda_open_memory(gr_cuda_device *device, gr_error *error) {
    gr_cuda_state *state = gr_cuda_state_of(device);
    for (int i = 0; i < GR_RING_SEGMENTS; i++)
        if (!GR_CUDA_MAKE(device->api, error, cuEventCreate, &state->ring.emptied[i],
                          CU_EVENT_DISABLE_TIMING))
            return false;
    return GR_CUDA_MAKE(device->api, error, cuMemHostAlloc, (void **)&state->ring.memory,
                        (size_t)GR_RING_SEGMENTS * GR_RING_SEGMENT_BYTES, 0);
}

void gr_cuda_close_memory(gr_cuda_device *device) {
    gr_cuda_state *state = gr_cuda_state_of(device);
    gr_pool_trim(&device->gpu.pool);
    free_pinned(state);
    for (int i = 0; i < GR_RING_SEGMENTS && state->ring.emptied[i]; i++)
        device->api->cuEventDestroy(state->ring.emptied[i]);
    if (state->ring.memory)
        device->api->cuMemFreeHost(state->ring.memory);
}
