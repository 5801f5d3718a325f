// A walk numbers the positions of a shape, so that a GPU's thread can go from its number to an
// element in each of several views. The host plans it, and kernels read it.
#pragma once

#include "backend/instruction.h"

enum { GR_WALK_VIEWS = 4, GR_EVERY_AXIS = (1 << GR_MAX_RANK) - 1 };

typedef struct gr_walk_axis {
    int64_t size;
    // A GPU has no instruction that divides integers. For any n below 2⁶³, n / size is
    // (n + the high half of n · magic) >> shift.
    uint64_t magic;
    int shift;
    int64_t strides[GR_WALK_VIEWS];
} gr_walk_axis;

typedef struct gr_walk {
    int64_t count;                  // of positions
    int rank;                       // at least 1
    gr_walk_axis axes[GR_MAX_RANK]; // the fastest first
} gr_walk;

typedef enum gr_walk_order {
    GR_ROW_MAJOR,
    GR_MEMORY_ORDER, // of the first view, so that neighbouring threads touch neighbouring elements
} gr_walk_order;

// A walk through the views, over those axes of the first whose bits are set in `axes`. Axes that
// every view steps through evenly become one. A view with no buffer stands still.
gr_walk gr_plan_walk(const gr_view *const *views, int count, unsigned axes, gr_walk_order order);

// Makes each step along the fastest axis four times as long. A remainder is left out.
void gr_walk_by_fours(gr_walk *walk);

// The least n for which 2ⁿ ≥ count.
int gr_bits_to_count(int64_t count);

static inline int64_t gr_smaller(int64_t a, int64_t b) {
    return a < b ? a : b;
}
