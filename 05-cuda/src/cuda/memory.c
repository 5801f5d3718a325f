// Device memory, and copies to and from it.
//
// All work is in one stream, so whatever uses a buffer next runs after its last user. That is why
// the pool may hand a buffer out again at once, with no wait.
#include "base/alloc.h"
#include "cuda/state.h"

#include <string.h>

static void report_full(gr_cuda_device *device, size_t bytes, gr_error *error) {
    size_t free_bytes = 0, total_bytes = 0;
    device->api->cuMemGetInfo(&free_bytes, &total_bytes);
    gr_fail(error, GR_NO_MEMORY,
            "%s is out of memory: cannot allocate %zu bytes, with %zu MiB free of %zu MiB",
            device->name, bytes, free_bytes >> 20, total_bytes >> 20);
}

static gr_block *create_buffer(void *owner, size_t bytes, gr_error *error) {
    gr_cuda_device *device = owner;
    if (!gr_cuda_enter(device, error))
        return NULL;
    gr_cuda_buffer *buffer = gr_alloc(1, sizeof *buffer);
    if (!buffer) {
        gr_fail(error, GR_NO_MEMORY, "out of memory");
        return NULL;
    }
    CUresult result = device->api->cuMemAlloc(&buffer->address, bytes);
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        report_full(device, bytes, error);
    if (gr_cuda_check(device->api, result, "cuMemAlloc", error))
        return &buffer->block;
    gr_free(buffer);
    return NULL;
}

static void destroy_buffer(void *owner, gr_block *block) {
    gr_cuda_device *device = owner;
    gr_cuda_synchronize(device, &(gr_error){0}); // a queued kernel may still use it
    device->api->cuMemFree(((gr_cuda_buffer *)block)->address);
    gr_free(block);
}

gr_cuda_buffer *gr_cuda_allocate(gr_cuda_device *device, size_t bytes, gr_error *error) {
    return (gr_cuda_buffer *)gr_pool_take(&gr_cuda_state_of(device)->pool, bytes ? bytes : 1,
                                          error);
}

void gr_cuda_release(gr_cuda_device *device, gr_cuda_buffer *buffer) {
    if (buffer)
        gr_pool_give(&gr_cuda_state_of(device)->pool, &buffer->block);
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
bool gr_cuda_upload(gr_cuda_device *device, CUdeviceptr target, const void *source, size_t bytes,
                    gr_error *error) {
    gr_cuda_ring *ring = &gr_cuda_state_of(device)->ring;
    if (!gr_cuda_enter(device, error))
        return false;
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

bool gr_cuda_download(gr_cuda_device *device, void *target, CUdeviceptr source, size_t bytes,
                      gr_error *error) {
    return gr_cuda_enter(device, error) &&
           (bytes == 0 || GR_CUDA_CALL(device->api, error, cuMemcpyDtoHAsync, target, source, bytes,
                                       device->stream)) &&
           gr_cuda_synchronize(device, error);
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
    if (!GR_CUDA_CALL(device->api, error, cuMemHostAlloc, &memory, bytes, CU_MEMHOSTALLOC_PORTABLE))
        return NULL;
    state->pinned_bytes = bytes;
    return state->pinned = memory;
}

bool gr_cuda_open_memory(gr_cuda_device *device, gr_error *error) {
    gr_cuda_state *state = gr_cuda_state_of(device);
    state->pool.owner = device;
    state->pool.create = create_buffer;
    state->pool.destroy = destroy_buffer;
    for (int i = 0; i < GR_RING_SEGMENTS; i++)
        if (!GR_CUDA_MAKE(device->api, error, cuEventCreate, &state->ring.emptied[i],
                          CU_EVENT_DISABLE_TIMING))
            return false;
    return GR_CUDA_MAKE(device->api, error, cuMemHostAlloc, (void **)&state->ring.memory,
                        (size_t)GR_RING_SEGMENTS * GR_RING_SEGMENT_BYTES, 0);
}

void gr_cuda_close_memory(gr_cuda_device *device) {
    gr_cuda_state *state = gr_cuda_state_of(device);
    gr_pool_trim(&state->pool);
    free_pinned(state);
    for (int i = 0; i < GR_RING_SEGMENTS && state->ring.emptied[i]; i++)
        device->api->cuEventDestroy(state->ring.emptied[i]);
    if (state->ring.memory)
        device->api->cuMemFreeHost(state->ring.memory);
}
