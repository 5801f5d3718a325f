// Copies and fills as stream work, and when each makes the host wait.
#include "driver/driver.h"

#include <string.h>

// One side of a transfer. Memory is not freed while work waits, so the pointers stay good.
typedef struct end {
    sim_allocation *allocation; // NULL for pageable memory
    char *bytes;
    sim_region region;
} end;

typedef struct transfer {
    sim_work work;
    end to, from;
    uint32_t value; // of a fill, repeated to four bytes
    char staged[];  // a copy of pageable memory, which the caller may now change
} transfer;

static bool on_device(const end *side) {
    return side->allocation && side->allocation->device != SIM_HOST;
}

static CUresult locate(sim_side side, size_t width, size_t height, end *found) {
    size_t pitch = height > 1 ? side.pitch : width, span;
    SIM_REQUIRE(side.address && pitch >= width);
    SIM_REQUIRE(side.type == CU_MEMORYTYPE_HOST || side.type == CU_MEMORYTYPE_DEVICE ||
                side.type == CU_MEMORYTYPE_UNIFIED);
    SIM_REQUIRE(!__builtin_mul_overflow(height - 1, pitch, &span) &&
                !__builtin_add_overflow(span, width, &span) && span <= PTRDIFF_MAX);
    sim_allocation *allocation = sim_allocation_at(side.address);
    *found = (end){.allocation = allocation, .region = {side.address, width, height, pitch}};
    if (allocation) {
        size_t offset = side.address - allocation->address;
        SIM_REQUIRE(span <= allocation->size - offset);
        found->bytes = allocation->host + offset;
    } else {
        SIM_REQUIRE(side.type != CU_MEMORYTYPE_DEVICE && side.address < SIM_FIRST_DEVICE_ADDRESS);
        found->bytes = sim_pointer(side.address);
        found->region.address = 0;
    }
    return CUDA_SUCCESS;
}

static size_t offset_of(const end *side, size_t row) {
    if (!side->allocation)
        return 0;
    return side->region.address - side->allocation->address + row * side->region.pitch;
}

static void fill_row(char *row, uint32_t value, size_t width) {
    for (size_t at = 0; at + sizeof value <= width; at += sizeof value)
        memcpy(row + at, &value, sizeof value);
    memcpy(row + width - width % sizeof value, &value, width % sizeof value);
}

static CUresult run_transfer(sim_work *work) {
    const transfer *job = (transfer *)work;
    const end *to = &job->to, *from = &job->from;
    sim_fault fault = {0};
    if (!sim_check_copy(&to->region, &from->region, &work->order, &fault))
        return sim_report_copy(from->bytes ? "copy" : "memset", work->order.stream, &fault);
    for (size_t row = 0; row < to->region.height; row++) {
        char *target = to->bytes + row * to->region.pitch;
        if (from->bytes)
            memmove(target, from->bytes + row * from->region.pitch, to->region.width);
        else
            fill_row(target, job->value, to->region.width);
        if (to->allocation)
            sim_carry_written(to->allocation, offset_of(to, row), from->allocation,
                              offset_of(from, row), to->region.width);
    }
    return CUDA_SUCCESS;
}

static CUresult submit(CUstream stream, end to, end from, uint32_t value, bool stage) {
    size_t width = to.region.width, staged_bytes = stage ? width * to.region.height : 0;
    transfer *job = gr_alloc(1, sizeof *job + staged_bytes);
    if (!job)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *job = (transfer){{.run = run_transfer, .staged_bytes = staged_bytes}, to, from, value};
    if (stage) {
        for (size_t row = 0; row < to.region.height; row++)
            memcpy(job->staged + row * width, from.bytes + row * from.region.pitch, width);
        job->from.bytes = job->staged;
        job->from.region.pitch = width;
    }
    sim_submit(stream, &job->work);
    return CUDA_SUCCESS;
}

// The rules are those of "API synchronization behavior" in the driver's manual.
CUresult sim_copy(sim_side to, sim_side from, size_t width, size_t height, CUstream stream,
                  bool wait) {
    SIM_LOCK();
    SIM_TRY(sim_resolve_stream(&stream, NULL));
    if (width == 0 || height == 0)
        return CUDA_SUCCESS;
    end target, source;
    SIM_TRY(locate(to, width, height, &target));
    SIM_TRY(locate(from, width, height, &source));
    CUcontext context = stream->object.context;

    if (!source.allocation && on_device(&target)) {
        if (!wait)
            return submit(stream, target, source, 0, true);
        // The call returns once the source has been read, which is before the bytes arrive: work
        // in a non-blocking stream is not ordered after it.
        SIM_TRY(sim_wait(context, sim_stream_clock(stream)));
        SIM_TRY(submit(stream, target, source, 0, false));
        sim_run_until(sim_stream_clock(stream));
        return context->fault;
    }
    SIM_TRY(submit(stream, target, source, 0, false));
    bool later = on_device(&target) && on_device(&source);
    if (!wait && target.allocation && source.allocation)
        later = on_device(&target) || on_device(&source);
    return later ? CUDA_SUCCESS : sim_wait(context, sim_stream_clock(stream));
}

CUresult sim_memset(sim_side to, uint32_t value, size_t value_size, size_t count, size_t height,
                    CUstream stream, bool wait) {
    SIM_LOCK();
    SIM_TRY(sim_resolve_stream(&stream, NULL));
    if (count == 0 || height == 0)
        return CUDA_SUCCESS;
    SIM_REQUIRE(count <= SIZE_MAX / value_size && (to.address | to.pitch) % value_size == 0);
    end target;
    SIM_TRY(locate(to, count * value_size, height, &target));
    for (size_t bits = 8 * value_size; bits < 32; bits *= 2)
        value |= value << bits;
    SIM_TRY(submit(stream, target, (end){0}, value, false));
    if (wait && !on_device(&target))
        return sim_wait(stream->object.context, sim_stream_clock(stream));
    return CUDA_SUCCESS;
}
