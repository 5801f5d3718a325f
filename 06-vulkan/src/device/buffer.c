// Cuts buffers from slabs, for the pool to hand out and take back.
#include "device/buffer.h"

#include "base/alloc.h"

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
        if (start + buffer->base.block.bytes <= (next ? next->offset : slab->bytes)) {
            buffer->slab = slab;
            buffer->offset = start;
            buffer->base.address = slab->address + start;
            buffer->last_batch = slab->last_batch; // recorded work may still use these bytes
            buffer->next = next;
            *link = buffer;
            return true;
        }
        if (!next)
            return false;
        start = gr_vulkan_round_up(next->offset + next->base.block.bytes, alignment);
    }
}

static bool find_room(gr_vulkan_memory *memory, gr_vulkan_buffer *buffer, gr_error *error) {
    size_t bytes = buffer->base.block.bytes, usual = SLAB_BYTES;
    gr_vulkan_place place =
        memory->logical->settings.direct ? GR_VULKAN_SHARED : GR_VULKAN_ON_DEVICE;
    if (!memory->logical->settings.direct && bytes <= TINY_BYTES) {
        place = GR_VULKAN_ON_HOST;
        usual = TINY_SLAB_BYTES;
    }
    for (gr_vulkan_slab *slab = memory->slabs; slab; slab = slab->next)
        if (slab->place == place && fit(slab, buffer, memory->logical->alignment))
            return true;

    if (bytes > memory->logical->physical.largest_allocation)
        return gr_fail(error, GR_NO_MEMORY, "the device allows %llu bytes in one allocation",
                       (unsigned long long)memory->logical->physical.largest_allocation);
    // A device that has no room for a whole slab may still have room for the buffer.
    gr_error ignored = {0};
    gr_vulkan_slab *slab =
        bytes < usual ? gr_vulkan_create_slab(memory->logical, place, usual, &ignored) : NULL;
    if (!slab)
        slab = gr_vulkan_create_slab(memory->logical, place, bytes, error);
    if (!slab)
        return false;
    slab->next = memory->slabs;
    memory->slabs = slab;
    return fit(slab, buffer, memory->logical->alignment);
}

gr_pool_block *gr_vulkan_create_buffer(gr_vulkan_memory *memory, size_t bytes, gr_error *error) {
    gr_vulkan_buffer *buffer = gr_alloc(1, sizeof *buffer);
    if (!buffer) {
        gr_fail(error, GR_NO_MEMORY, "the host is out of memory");
        return NULL;
    }
    buffer->base.block.bytes = bytes;
    gr_error cause = {0};
    if (find_room(memory, buffer, &cause))
        return &buffer->base.block;
    const gr_gpu_device *gpu = &memory->logical->device.gpu;
    gr_fail(error, cause.status, "%s has no room for %zu bytes, with %zu in use: %s", gpu->name,
            bytes, gpu->pool.used_bytes, cause.message);
    gr_free(buffer);
    return NULL;
}

static void remove_slab(gr_vulkan_memory *memory, gr_vulkan_slab *slab) {
    gr_error ignored = {0}; // the device remembers a failure, and the next call reports it
    gr_vulkan_wait_for(memory->commands, slab->last_batch, &ignored);
    gr_vulkan_slab **link = &memory->slabs;
    while (*link != slab)
        link = &(*link)->next;
    *link = slab->next;
    gr_vulkan_destroy_slab(memory->logical, slab);
}

void gr_vulkan_destroy_buffer(gr_vulkan_memory *memory, gr_pool_block *block) {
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
        remove_slab(memory, slab);
}

void gr_vulkan_close_memory(gr_vulkan_memory *memory) {
    while (memory->slabs)
        gr_vulkan_destroy_buffer(memory, &memory->slabs->buffers->base.block);
}
