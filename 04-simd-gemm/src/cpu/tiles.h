// Cuts an instruction's views into tiles that fit the first-level cache, and shares the tiles among
// threads. Here strides, broadcasts and types are dealt with once, so that kernels need not.
#pragma once

#include "cpu/kernels.h"
#include "threads.h"

// The type in which elements of `dtype` are computed: f32, f64 or i64.
gr_dtype gr_arithmetic_of(gr_dtype dtype);

// The address of the element at `offset` in the view's buffer.
void *gr_element_address(const gr_view *view, int64_t offset);

// How many threads are worth waking for that many cheap steps.
int gr_threads_for(int64_t steps);

// Reorders the axes of all the views of a map or reduce, so that the strides of `leader`, which is
// one of them, fall. A walk in row-major order then follows its memory.
void gr_sort_axes(gr_instruction *work, const gr_view *leader);

// Gives the view a new first axis of size 1.
void gr_add_axis(gr_view *view);

// Makes the view the whole of a new, dense buffer, with the given type. Returns its size in bytes.
size_t gr_make_dense(gr_view *view, gr_dtype dtype);

// The position of element number `place`, in row-major order.
void gr_position_of(const gr_shape *shape, int64_t place, int64_t *position);

// A tile spans two axes, and one step of each of the others.
typedef struct gr_tiling {
    gr_shape shape;
    int row_axis, column_axis;
    int64_t rows, columns;
} gr_tiling;

// One tile of a tiling. At the edges it may be smaller than the rest.
typedef struct gr_patch {
    const gr_tiling *tiling;
    gr_shape grid;                 // how many tiles there are along each axis
    int64_t position[GR_MAX_RANK]; // of this tile in the grid
    int64_t corner[GR_MAX_RANK];   // of its first element in the shape
    int64_t rows, columns;
    int64_t remaining; // this thread's tiles, with this one
} gr_patch;

// `for (gr_first_patch(&p, ...); p.remaining > 0; gr_next_patch(&p))` visits a thread's share.
// A thread gets the same part of a tensor from one instruction to the next, and so finds it in its
// own cache.
void gr_first_patch(gr_patch *patch, const gr_tiling *tiling, int task, int tasks);
void gr_next_patch(gr_patch *patch);

// The part of `view` under the patch.
gr_tile gr_tile_of(const gr_view *view, const gr_patch *patch);
