// From an instruction's views to a kernel's arguments and grid.
#pragma once

#include "backend/jobs.h"
#include "cuda/device.h"
#include "tensor/instruction.h"

enum { GR_EVERY_AXIS = (1 << GR_MAX_RANK) - 1, GR_MOST_BLOCKS_ALONG_Y = 65535 };

typedef enum gr_walk_order {
    GR_ROW_MAJOR,
    GR_MEMORY_ORDER, // of the first view, so that neighbouring threads touch neighbouring elements
} gr_walk_order;

gr_cuda_array gr_cuda_array_of(const gr_view *view);

// A walk through the views, over those axes of the first whose bits are set in `axes`. Axes that
// every view steps through evenly become one. A view with no buffer stands still.
gr_cuda_walk gr_cuda_plan_walk(const gr_view *const *views, int count, unsigned axes,
                               gr_walk_order order);

// Does a step of the walk start on an aligned float4 of this view, but for its fastest axis?
bool gr_cuda_rows_are_aligned(const gr_cuda_walk *walk, int view, gr_cuda_array array);

// Makes each step along the fastest axis four times as long. A remainder is left out.
void gr_cuda_walk_by_fours(gr_cuda_walk *walk);

// The least n for which 2ⁿ ≥ count.
int gr_bits_to_count(int64_t count);

// Whole warps, and at most a few blocks for each multiprocessor; the kernel loops over the rest.
gr_cuda_grid gr_cuda_cover(const gr_cuda_device *device, int64_t threads);

static inline int64_t gr_smaller(int64_t a, int64_t b) {
    return a < b ? a : b;
}
