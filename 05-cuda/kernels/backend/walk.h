// A walk numbers the positions of a shape, so that a thread can go from its number to an element
// in each of several views.
#pragma once

#include <gradus/types.h>

enum { GR_WALK_VIEWS = 4 };

typedef struct gr_cuda_axis {
    int64_t size;
    // A GPU has no instruction that divides integers. For any n below 2⁶³, n / size is
    // (n + the high half of n · magic) >> shift.
    uint64_t magic;
    int shift;
    int64_t strides[GR_WALK_VIEWS];
} gr_cuda_axis;

typedef struct gr_cuda_walk {
    int64_t count;                  // of positions
    int rank;                       // at least 1
    gr_cuda_axis axes[GR_MAX_RANK]; // the fastest first
} gr_cuda_walk;
