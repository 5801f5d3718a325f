// Views as tiles.
#include "cpu/tiles.h"

#include "backend/host.h"
#include "threads.h"

// Starting threads takes about as long as adding this many floats.
enum { STEPS_PER_THREAD = 1 << 14 };

gr_dtype gr_arithmetic_of(gr_dtype dtype) {
    return dtype == GR_F64 ? GR_F64 : gr_is_real(dtype) ? GR_F32 : GR_I64;
}

void *gr_element_address(const gr_view *view, int64_t offset) {
    return (char *)gr_host_memory(view->buffer) + offset * (int64_t)gr_element_size(view->dtype);
}

int gr_threads_for(int64_t steps) {
    int64_t useful = steps / STEPS_PER_THREAD;
    return useful < 2 ? 1 : (int)gr_smaller(useful, gr_thread_count());
}

static void swap_with_previous(int64_t *values, int at) {
    int64_t value = values[at];
    values[at] = values[at - 1];
    values[at - 1] = value;
}

void gr_sort_axes(gr_instruction *work, const gr_view *leader) {
    for (int next = 1; next < leader->shape.rank; next++) {
        for (int at = next; at > 0 && leader->strides[at - 1] < leader->strides[at]; at--) {
            for (int n = 0; n <= work->inputs; n++) {
                gr_view *view = n < work->inputs ? &work->in[n] : &work->out;
                swap_with_previous(view->shape.sizes, at);
                swap_with_previous(view->strides, at);
            }
        }
    }
}

void gr_add_axis(gr_view *view) {
    for (int axis = view->shape.rank++; axis > 0; axis--) {
        view->shape.sizes[axis] = view->shape.sizes[axis - 1];
        view->strides[axis] = view->strides[axis - 1];
    }
    view->shape.sizes[0] = 1;
    view->strides[0] = 0;
}

size_t gr_make_dense(gr_view *view, gr_dtype dtype) {
    int64_t count = 1;
    for (int axis = view->shape.rank - 1; axis >= 0; axis--) {
        view->strides[axis] = count;
        count *= view->shape.sizes[axis];
    }
    view->dtype = dtype;
    view->offset = 0;
    size_t bytes;
    return __builtin_mul_overflow(count, gr_element_size(dtype), &bytes) ? SIZE_MAX : bytes;
}

void gr_position_of(const gr_shape *shape, int64_t place, int64_t *position) {
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        position[axis] = place % shape->sizes[axis];
        place /= shape->sizes[axis];
    }
}

static void measure(gr_patch *patch) {
    const gr_tiling *tiling = patch->tiling;
    for (int axis = 0; axis < tiling->shape.rank; axis++)
        patch->corner[axis] = patch->position[axis];
    int64_t top = patch->corner[tiling->row_axis] *= tiling->rows;
    int64_t left = patch->corner[tiling->column_axis] *= tiling->columns;
    patch->rows = gr_smaller(tiling->rows, tiling->shape.sizes[tiling->row_axis] - top);
    patch->columns = gr_smaller(tiling->columns, tiling->shape.sizes[tiling->column_axis] - left);
}

void gr_first_patch(gr_patch *patch, const gr_tiling *tiling, int task, int tasks) {
    patch->tiling = tiling;
    patch->grid = tiling->shape;
    int64_t *counts = patch->grid.sizes;
    counts[tiling->row_axis] = (counts[tiling->row_axis] - 1) / tiling->rows + 1;
    counts[tiling->column_axis] = (counts[tiling->column_axis] - 1) / tiling->columns + 1;

    gr_range share = gr_share(gr_shape_count(&patch->grid), 1, task, tasks);
    patch->remaining = share.end - share.begin;
    gr_position_of(&patch->grid, share.begin, patch->position);
    measure(patch);
}

void gr_next_patch(gr_patch *patch) {
    patch->remaining--;
    gr_next_position(&patch->grid, patch->position);
    measure(patch);
}

gr_tile gr_tile_of(const gr_view *view, const gr_patch *patch) {
    return (gr_tile){gr_element_address(view, gr_view_offset(view, patch->corner)),
                     view->strides[patch->tiling->row_axis],
                     view->strides[patch->tiling->column_axis]};
}
