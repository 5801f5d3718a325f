// The reduction ladder: one table, which drives the tests, the benchmarks and the lesson.
#pragma once

#include "vulkan/device.h"

typedef struct gr_vulkan_reduce_rung {
    const char *name;
    const gr_vulkan_shader *shader;
    int64_t values_per_sum, sums_per_group; // in one pass
    bool reads_vectors;
} gr_vulkan_reduce_rung;

extern const gr_vulkan_reduce_rung gr_vulkan_reduce_ladder[];
extern const int gr_vulkan_reduce_ladder_length;

typedef struct gr_vulkan_sum {
    int64_t count;
    gr_vulkan_buffer *values, *total;
    size_t values_offset, total_offset; // in bytes
} gr_vulkan_sum;

// Records the sum of any number of floats, at any alignment. It uses no atomics, so on one device
// the same values in the same place always give the same bits.
bool gr_vulkan_run_reduce_rung(gr_vulkan_device *device, const gr_vulkan_reduce_rung *rung,
                               const gr_vulkan_sum *problem, gr_error *error);
