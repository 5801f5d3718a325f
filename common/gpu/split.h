// Split k. A product with few tiles of C and a long k, such as a weight's gradient, leaves most of
// a GPU idle. So k is cut into parts, whose products go to scratch memory side by side, and a
// second kernel adds those in order. The cut depends on the sizes and the device alone, so an
// epilogue changes no bit of a sum.
#pragma once

#include "gpu/product.h"

// How a kernel goes through a product.
typedef struct gr_gpu_tile_shape {
    int64_t rows, columns; // of C, for one group
    int64_t depth;         // the k that it loads at a time
} gr_gpu_tile_shape;

typedef struct gr_gpu_split {
    int64_t parts, k; // each part but the last has this k, which is made of whole tiles
    int64_t cost;     // in bytes that the busiest processor moves: only for comparing plans
} gr_gpu_split;

// The cheapest plan with at most `most_parts`, for a device that runs `processors` groups at once.
gr_gpu_split gr_gpu_plan_split(const gr_gpu_product *product, gr_gpu_tile_shape tile,
                               int64_t processors, int64_t most_parts);

enum { GR_GPU_MOST_PARTS = 32, GR_GPU_PART_COLUMNS = 8 };

// The work of the two kernels.
typedef struct gr_gpu_stages {
    // Its batch has a new first axis, for the parts, along which only C moves. C is f32, and has
    // room in each row for a multiple of GR_GPU_PART_COLUMNS.
    gr_gpu_product parts;
    // Has the caller's C, factors and epilogue. Its A is the C of `parts`, its k counts them, and
    // A's depth stride leads from one to the next. It has no B.
    gr_gpu_product sum;
    gr_gpu_span scratch; // the caller's to release
} gr_gpu_stages;

bool gr_gpu_stage_split(gr_gpu_device *device, const gr_gpu_product *product, gr_gpu_split split,
                        gr_gpu_stages *stages, gr_error *error);

// The dispatch of `sum`, but for its kernel and arguments. A group takes `columns` of one row.
gr_gpu_work gr_gpu_cover_sum(const gr_gpu_stages *stages, int64_t columns);
