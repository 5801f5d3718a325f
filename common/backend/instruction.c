// Walking and simplifying the views of an instruction.
#include "backend/instruction.h"

bool gr_uses_f64(const gr_instruction *instruction) {
    return instruction->out.dtype == GR_F64 ||
           (instruction->inputs > 0 && instruction->in[0].dtype == GR_F64);
}

int64_t gr_shape_count(const gr_shape *shape) {
    int64_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        count *= shape->sizes[axis];
    return count;
}

gr_view gr_dense_view(gr_dtype dtype, gr_shape shape) {
    gr_view view = {.dtype = dtype, .shape = shape};
    int64_t count = 1;
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        view.strides[axis] = count;
        count *= shape.sizes[axis];
    }
    return view;
}

bool gr_is_dense(const gr_view *view) {
    int64_t expected = 1;
    for (int axis = view->shape.rank - 1; axis >= 0; axis--) {
        if (view->shape.sizes[axis] != 1 && view->strides[axis] != expected)
            return false;
        expected *= view->shape.sizes[axis];
    }
    return true;
}

bool gr_next_position(const gr_shape *shape, int64_t *position) {
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        if (++position[axis] < shape->sizes[axis])
            return true;
        position[axis] = 0;
    }
    return false;
}

int64_t gr_view_offset(const gr_view *view, const int64_t *position) {
    int64_t offset = view->offset;
    for (int axis = 0; axis < view->shape.rank; axis++)
        offset += position[axis] * view->strides[axis];
    return offset;
}

// One step along `outer` must equal a whole run along `inner`. The output of a reduce has size 1
// on the axes that it removes, and those merge only with each other.
static bool can_merge(const gr_view *view, int outer, int inner) {
    int64_t outer_size = view->shape.sizes[outer], inner_size = view->shape.sizes[inner];
    if (outer_size == 1 || inner_size == 1)
        return outer_size == inner_size;
    return view->strides[outer] == inner_size * view->strides[inner];
}

void gr_merge_axes(gr_instruction *instruction) {
    gr_view *views[1 + GR_MAX_INPUTS] = {&instruction->out};
    int count = 1;
    for (int i = 0; i < instruction->inputs; i++)
        views[count++] = &instruction->in[i];
    const gr_shape whole = views[instruction->kind == GR_REDUCE ? count - 1 : 0]->shape;

    int rank = 0;
    for (int axis = 0; axis < whole.rank; axis++) {
        if (whole.sizes[axis] == 1)
            continue;
        bool merge = rank > 0;
        for (int v = 0; v < count && merge; v++)
            merge = can_merge(views[v], rank - 1, axis);
        if (!merge)
            rank++;
        for (int v = 0; v < count; v++) {
            int64_t *sizes = views[v]->shape.sizes;
            sizes[rank - 1] = merge ? sizes[rank - 1] * sizes[axis] : sizes[axis];
            views[v]->strides[rank - 1] = views[v]->strides[axis];
        }
    }
    for (int v = 0; v < count; v++) {
        views[v]->shape.rank = rank;
        if (rank == 0) {
            views[v]->shape = GR_SHAPE(1);
            views[v]->strides[0] = 0;
        }
    }
}
