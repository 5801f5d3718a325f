// A buffer is a stretch of a slab.
#pragma once

#include "vulkan/slab.h"

struct gr_vulkan_buffer {
    gr_block block;
    gr_vulkan_slab *slab;
    size_t offset;          // in the slab
    uint64_t last_batch;    // to use it
    gr_vulkan_buffer *next; // in the slab
};

void gr_vulkan_open_buffers(gr_vulkan_state *state);
void gr_vulkan_close_buffers(gr_vulkan_state *state); // those still in use too

// Fails unless these bytes lie within the buffer.
bool gr_vulkan_within(const gr_vulkan_buffer *buffer, size_t offset, size_t bytes, gr_error *error);
