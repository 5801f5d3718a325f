// The host's half of the instructions other than matmul. Each records its dispatches and returns.
// A view's buffer is a gr_vulkan_buffer.
#pragma once

#include "tensor/element.h"
#include "tensor/gpu_plan.h"
#include "vulkan/device.h"

bool gr_vulkan_map(gr_vulkan_device *device, const gr_instruction *instruction, gr_error *error);
bool gr_vulkan_reduce(gr_vulkan_device *device, const gr_instruction *instruction, gr_error *error);
bool gr_vulkan_gather(gr_vulkan_device *device, const gr_instruction *instruction, gr_error *error);
bool gr_vulkan_scatter_add(gr_vulkan_device *device, const gr_instruction *instruction,
                           gr_error *error);

enum { GR_VULKAN_THREADS = 128 }; // in a workgroup: THREADS of kernels/backend/common.glsl

// That file's LONG_WALKS.
static inline bool gr_vulkan_is_long(const gr_walk *walk) {
    return walk->count > UINT32_MAX;
}

// From a view's first element to its last.
static inline gr_vulkan_array gr_vulkan_array_of(const gr_view *view, bool written) {
    if (!view->buffer)
        return (gr_vulkan_array){0};
    int64_t last = 0;
    for (int axis = 0; axis < view->shape.rank; axis++)
        last += (view->shape.sizes[axis] - 1) * view->strides[axis];
    size_t size = gr_element_size(view->dtype);
    return (gr_vulkan_array){(gr_vulkan_buffer *)view->buffer, (size_t)view->offset * size,
                             (size_t)(last + 1) * size, written};
}

// Leaves out an array's first elements.
static inline void gr_vulkan_skip(gr_vulkan_array *array, int64_t elements, gr_dtype dtype) {
    size_t bytes = (size_t)elements * gr_element_size(dtype);
    array->offset += bytes;
    array->bytes -= bytes;
}
