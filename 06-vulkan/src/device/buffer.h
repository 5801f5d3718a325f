// A buffer is a stretch of a slab.
#pragma once

#include "device/commands.h"

typedef struct gr_vulkan_buffer {
    gr_gpu_buffer base;
    gr_vulkan_slab *slab;
    size_t offset;                 // in the slab
    uint64_t last_batch;           // to use it
    struct gr_vulkan_buffer *next; // in the slab
} gr_vulkan_buffer;

typedef struct gr_vulkan_memory {
    gr_vulkan_logical *logical;
    gr_vulkan_commands *commands; // which may still use a buffer that has gone
    gr_vulkan_slab *slabs;
} gr_vulkan_memory;

static inline gr_vulkan_buffer *gr_vulkan_buffer_of(gr_gpu_buffer *buffer) {
    return (gr_vulkan_buffer *)buffer;
}

gr_pool_block *gr_vulkan_create_buffer(gr_vulkan_memory *memory, size_t bytes, gr_error *error);
void gr_vulkan_destroy_buffer(gr_vulkan_memory *memory, gr_pool_block *block);
void gr_vulkan_close_memory(gr_vulkan_memory *memory); // with the buffers that are still in use
