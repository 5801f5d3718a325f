// Cuts buffers from slabs, for the pool to hand out and take back.
#include "vulkan/buffer.h"

#include "base/alloc.h"
#include "vulkan/state.h"

enum {
    SLAB_BYTES = 64 << 20,
    // A loss or a flag lives where the host can read it, so that reading it takes no copy and so
    // no submission of its own.
    TINY_BYTES = 64,
    TINY_SLAB_BYTES = 1 << 20,
};

// Puts the buffer into the first gap that holds it.
static bool fit(gr_vulkan_slab *slab, gr_vulkan_buffer *buffer, size_t alignment) {
    size_t start = 0;
    for (gr_vulkan_buffer **link = &slab->buffers;; link = &(*link)->next) {
        gr_vulkan_buffer *next = *link;
        if (start + buffer->block.bytes <= (next ? next->offset : slab->bytes)) {
            buffer->slab = slab;
            buffer->offset = start;
            buffer->last_batch = slab->last_batch; // recorded work may still use these bytes
            buffer->next = next;
            *link = buffer;
            return true;
        }
        if (!next)
            return false;
        start = gr_vulkan_round_up(next->offset + next->block.bytes, alignment);
    }
}

static bool find_room(gr_vulkan_state *state, gr_vulkan_buffer *buffer, gr_error *error) {
    size_t bytes = buffer->block.bytes, usual = SLAB_BYTES;
    gr_vulkan_place place = state->settings.direct ? GR_VULKAN_SHARED : GR_VULKAN_ON_DEVICE;
    if (!state->settings.direct && bytes <= TINY_BYTES) {
        place = GR_VULKAN_ON_HOST;
        usual = TINY_SLAB_BYTES;
    }
    for (gr_vulkan_slab *slab = state->slabs; slab; slab = slab->next)
        if (slab->place == place && fit(slab, buffer, state->alignment))
            return true;

    if (bytes > state->physical.largest_allocation)
        return gr_fail(error, GR_NO_MEMORY, "the device allows %llu bytes in one allocation",
                       (unsigned long long)state->physical.largest_allocation);
    // A device that has no room for a whole slab may still have room for the buffer.
    gr_error ignored = {0};
    gr_vulkan_slab *slab =
        bytes < usual ? gr_vulkan_create_slab(state, place, usual, &ignored) : NULL;
    if (!slab)
        slab = gr_vulkan_create_slab(state, place, bytes, error);
    if (!slab)
        return false;
    slab->next = state->slabs;
    state->slabs = slab;
    return fit(slab, buffer, state->alignment);
}

static gr_block *create_buffer(void *owner, size_t bytes, gr_error *error) {
    gr_vulkan_buffer *buffer = gr_alloc(1, sizeof *buffer);
    if (!buffer) {
        gr_fail(error, GR_NO_MEMORY, "the host is out of memory");
        return NULL;
    }
    buffer->block.bytes = bytes;
    if (find_room(owner, buffer, error))
        return &buffer->block;
    gr_free(buffer);
    return NULL;
}

static void remove_slab(gr_vulkan_state *state, gr_vulkan_slab *slab) {
    gr_error ignored = {0}; // the device remembers a failure, and the next call reports it
    gr_vulkan_wait_for(state, slab->last_batch, &ignored);
    gr_vulkan_slab **link = &state->slabs;
    while (*link != slab)
        link = &(*link)->next;
    *link = slab->next;
    gr_vulkan_destroy_slab(state, slab);
}

static void destroy_buffer(void *owner, gr_block *block) {
    gr_vulkan_buffer *buffer = (gr_vulkan_buffer *)block;
    gr_vulkan_slab *slab = buffer->slab;
    gr_vulkan_buffer **link = &slab->buffers;
    while (*link != buffer)
        link = &(*link)->next;
    *link = buffer->next;
    if (buffer->last_batch > slab->last_batch)
        slab->last_batch = buffer->last_batch;
    gr_free(buffer);
    if (!slab->buffers)
        remove_slab(owner, slab);
}

void gr_vulkan_open_buffers(gr_vulkan_state *state) {
    state->pool.owner = state;
    state->pool.create = create_buffer;
    state->pool.destroy = destroy_buffer;
}

void gr_vulkan_close_buffers(gr_vulkan_state *state) {
    while (state->slabs)
        destroy_buffer(state, &state->slabs->buffers->block);
}

gr_vulkan_buffer *gr_vulkan_allocate(gr_vulkan_device *device, size_t bytes, gr_error *error) {
    gr_vulkan_state *state = gr_vulkan_state_of(device);
    if (!gr_vulkan_alive(state, error))
        return NULL;
    gr_error cause = {0};
    gr_block *block = gr_pool_take(&state->pool, bytes ? bytes : 1, &cause);
    if (!block)
        gr_fail(error, cause.status, "%s has no room for %zu bytes, with %zu in use: %s",
                device->name, bytes, state->pool.used_bytes, cause.message);
    return (gr_vulkan_buffer *)block;
}

void gr_vulkan_release(gr_vulkan_device *device, gr_vulkan_buffer *buffer) {
    if (buffer)
        gr_pool_give(&gr_vulkan_state_of(device)->pool, &buffer->block);
}

uint64_t gr_vulkan_buffer_address(const gr_vulkan_buffer *buffer) {
    return buffer->slab->address + buffer->offset;
}

bool gr_vulkan_within(const gr_vulkan_buffer *buffer, size_t offset, size_t bytes,
                      gr_error *error) {
    size_t size = buffer->block.bytes;
    return (offset <= size && bytes <= size - offset) ||
           gr_fail(error, GR_INVALID, "%zu bytes at offset %zu lie outside a buffer of %zu", bytes,
                   offset, size);
}
