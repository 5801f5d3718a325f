// Sum, mean, max and argmax. A reduction and a broadcast are each other's derivative.
#include "autograd/tape.h"
#include "ops/formula.h"

#include <gradus/ops.h>

// Enters the call, and turns its `axis` into a set of axes, one bit for each.
static bool enter_reduction(gr_call *call, int axis, unsigned *axes) {
    if (!gr_enter(call))
        return false;
    int rank = call->inputs[0]->view.shape.rank;
    if (axis != GR_ALL_AXES && !gr_check_axis(call->context, &axis, rank)) {
        gr_leave(call, NULL);
        return false;
    }
    *axes = axis == GR_ALL_AXES ? (1U << rank) - 1 : 1U << axis;
    return true;
}

static gr_tensor *remove_axes(gr_tensor *reduced, unsigned axes) {
    gr_shape whole = gr_shape_of(reduced), shape = {0};
    for (int axis = 0; axis < whole.rank; axis++)
        if (!(axes >> axis & 1))
            shape.sizes[shape.rank++] = whole.sizes[axis];
    return gr_view_reshape(reduced, shape);
}

// The gradient of a reduced tensor, repeated along the axes that were removed.
static gr_tensor *broadcast_back(const gr_node *node, gr_tensor *grad) {
    gr_shape kept = node->inputs[0]->shape;
    for (int axis = 0; axis < kept.rank; axis++)
        if (node->derivative.axes >> axis & 1)
            kept.sizes[axis] = 1;
    return gr_view_broadcast(gr_view_reshape(grad, kept), node->inputs[0]->shape);
}

static void sum_backward(const gr_node *node, gr_tensor *grad) {
    gr_accumulate(node->inputs[0], broadcast_back(node, grad));
}

gr_tensor *gr_sum(gr_tensor *x, int axis) {
    gr_call call = GR_CALL(x);
    unsigned axes;
    if (!enter_reduction(&call, axis, &axes))
        return NULL;
    gr_tensor *terms = gr_is_real(x->view.dtype) ? x : gr_convert(x, GR_I64);
    return gr_record_as_is(&call, remove_axes(gr_reduce(GR_REDUCE_SUM, terms, axes), axes),
                           (gr_derivative){sum_backward, .axes = axes});
}

static double term_count(const gr_shape *shape, unsigned axes) {
    double count = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        if (axes >> axis & 1)
            count *= (double)shape->sizes[axis];
    return count;
}

static void mean_backward(const gr_node *node, gr_tensor *grad) {
    double count = term_count(&node->inputs[0]->shape, node->derivative.axes);
    sum_backward(node, gr_map_with(GR_MAP_DIV, grad, count));
}

gr_tensor *gr_mean(gr_tensor *x, int axis) {
    gr_call call = GR_CALL(x);
    unsigned axes;
    if (!enter_reduction(&call, axis, &axes))
        return NULL;
    if (!gr_check_real(x))
        return gr_leave(&call, NULL);
    gr_tensor *sum = remove_axes(gr_reduce(GR_REDUCE_SUM, gr_widen(x), axes), axes);
    return gr_record(&call, gr_map_with(GR_MAP_DIV, sum, term_count(&x->view.shape, axes)),
                     (gr_derivative){mean_backward, .axes = axes});
}

static void max_backward(const gr_node *node, gr_tensor *grad) {
    gr_tensor *winners = gr_map(GR_MAP_EQUAL, gr_saved(node, 0), gr_saved(node, 1));
    gr_tensor *share = divide(winners, gr_reduce(GR_REDUCE_SUM, winners, node->derivative.axes));
    gr_accumulate(node->inputs[0], mul(share, broadcast_back(node, grad)));
}

gr_tensor *gr_max(gr_tensor *x, int axis) {
    gr_call call = GR_CALL(x);
    unsigned axes;
    if (!enter_reduction(&call, axis, &axes))
        return NULL;
    gr_tensor *largest = gr_reduce(GR_REDUCE_MAX, x, axes);
    return gr_record(&call, remove_axes(largest, axes),
                     (gr_derivative){max_backward, .saved = {x, largest}, .axes = axes});
}

// No instruction finds a place, but a maximum does: score each winner with minus its place, and
// the highest score is the first winner's.
gr_tensor *gr_argmax(gr_tensor *x, int axis) {
    gr_call call = GR_CALL(x);
    unsigned axes;
    if (!enter_reduction(&call, axis, &axes))
        return NULL;
    gr_tensor *equal = gr_map(GR_MAP_EQUAL, x, gr_reduce(GR_REDUCE_MAX, x, axes));
    gr_tensor *is_number = gr_map(GR_MAP_EQUAL, x, x); // a NaN wins, yet equals nothing
    gr_tensor *wins = gr_map_into(gr_empty(call.context, GR_I64, x->view.shape), GR_MAP_SELECT,
                                  is_number, equal, gr_constant(x, 1));

    gr_shape along = x->view.shape;
    for (int i = 0; i < along.rank; i++)
        if (!(axes >> i & 1))
            along.sizes[i] = 1;
    gr_tensor *places = gr_map_into(gr_empty(call.context, GR_I64, along), GR_MAP_INDEX, NULL);
    gr_tensor *scores =
        gr_map(GR_MAP_SELECT, wins, gr_map(GR_MAP_NEGATE, places), gr_constant(wins, -0x1p62));
    gr_tensor *first = gr_map(GR_MAP_NEGATE, gr_reduce(GR_REDUCE_MAX, scores, axes));
    return gr_leave(&call, remove_axes(first, axes));
}
