// Views and copies on the tape. Each one's derivative puts the gradient's elements back where the
// forward pass took them from.
#include "autograd/tape.h"

#include <gradus/ops.h>

#include <inttypes.h>

// gr_accumulate itself converts the type and sums over broadcast axes.
static void pass_backward(const gr_node *node, gr_tensor *grad) {
    gr_accumulate(node->inputs[0], grad);
}

gr_tensor *gr_broadcast(gr_tensor *x, gr_shape shape) {
    gr_call call = GR_CALL(x);
    if (!gr_enter(&call))
        return NULL;
    return gr_record(&call, gr_view_broadcast(x, shape),
                     (gr_derivative){.backward = pass_backward});
}

static gr_tensor *copy_as(gr_call call, gr_dtype dtype) {
    if (!gr_enter(&call))
        return NULL;
    gr_tensor *x = call.inputs[0], *y = gr_empty(call.context, dtype, x->view.shape);
    return gr_record_as_is(&call, gr_map_into(y, GR_MAP_COPY, x),
                           (gr_derivative){.backward = pass_backward});
}

gr_tensor *gr_copy(gr_tensor *x) {
    return copy_as(GR_CALL(x), gr_dtype_of(x));
}

gr_tensor *gr_cast(gr_tensor *x, gr_dtype dtype) {
    return copy_as(GR_CALL(x), dtype);
}

static void slice_backward(const gr_node *node, gr_tensor *grad) {
    const gr_derivative *made = &node->derivative;
    gr_tensor *part =
        gr_view_slice(gr_gradient_to_add_to(node->inputs[0]), made->slice.axis, made->slice.start,
                      node->shape.sizes[made->slice.axis], made->slice.step);
    gr_map_into(part, GR_MAP_ADD, gr_widen(part), grad);
}

gr_tensor *gr_slice(gr_tensor *x, int axis, int64_t start, int64_t stop, int64_t step) {
    gr_call call = GR_CALL(x);
    if (!gr_enter(&call))
        return NULL;
    if (!gr_check_axis(call.context, &axis, x->view.shape.rank))
        return gr_leave(&call, NULL);
    if (step < 1)
        return gr_leave(&call,
                        gr_refuse(call.context, "the step must be positive, not %" PRId64, step));

    int64_t size = x->view.shape.sizes[axis];
    int64_t first = start < 0 ? start + size : start, end = stop < 0 ? stop + size : stop;
    if (first < 0 || first > end || end > size)
        return gr_leave(&call, gr_refuse(call.context,
                                         "the range from %" PRId64 " to %" PRId64
                                         " does not lie within axis %d, of size %" PRId64,
                                         start, stop, axis, size));
    int64_t count = first == end ? 0 : (end - first - 1) / step + 1;
    return gr_record(&call, gr_view_slice(x, axis, first, count, step),
                     (gr_derivative){slice_backward, .slice = {axis, first, step}});
}

static void permute_backward(const gr_node *node, gr_tensor *grad) {
    gr_shape order = node->derivative.order, inverse = order;
    for (int axis = 0; axis < order.rank; axis++)
        inverse.sizes[order.sizes[axis]] = axis;
    gr_accumulate(node->inputs[0], gr_view_permute(grad, inverse));
}

// Turns negative axes around, and checks that each axis comes exactly once.
static bool check_order(gr_shape *order, int rank) {
    unsigned seen = 0;
    for (int i = 0; i < rank && order->rank == rank; i++) {
        int64_t axis = order->sizes[i] += order->sizes[i] < 0 ? rank : 0;
        if (axis >= 0 && axis < rank)
            seen |= 1U << axis;
    }
    return order->rank == rank && seen == (1U << rank) - 1;
}

gr_tensor *gr_permute(gr_tensor *x, gr_shape order) {
    gr_call call = GR_CALL(x);
    if (!gr_enter(&call))
        return NULL;
    gr_shape given = order;
    if (!check_order(&order, x->view.shape.rank))
        return gr_leave(&call, gr_refuse(call.context, "the order %s must name each axis once",
                                         gr_describe_shape(given).text));
    return gr_record(&call, gr_view_permute(x, order),
                     (gr_derivative){permute_backward, .order = order});
}

gr_tensor *gr_transpose(gr_tensor *x, int axis, int other_axis) {
    gr_call call = GR_CALL(x);
    if (!gr_enter(&call))
        return NULL;
    gr_shape order = x->view.shape;
    if (!gr_check_axis(call.context, &axis, order.rank) ||
        !gr_check_axis(call.context, &other_axis, order.rank))
        return gr_leave(&call, NULL);
    for (int i = 0; i < order.rank; i++)
        order.sizes[i] = i == axis ? other_axis : i == other_axis ? axis : i;
    return gr_leave(&call, gr_permute(x, order));
}

static void reshape_backward(const gr_node *node, gr_tensor *grad) {
    gr_accumulate(node->inputs[0], gr_view_reshape(grad, node->inputs[0]->shape));
}

// Replaces a size of −1 with whatever makes `count` elements.
static bool infer_size(gr_context *context, gr_shape *shape, int64_t count) {
    for (int axis = 0; axis < shape->rank && axis < GR_MAX_RANK; axis++) {
        if (shape->sizes[axis] != -1)
            continue;
        gr_shape others = *shape;
        others.sizes[axis] = 1;
        gr_error *error = &context->error;
        for (int later = axis + 1; later < shape->rank && later < GR_MAX_RANK; later++)
            if (shape->sizes[later] == -1)
                return gr_fail(error, GR_INVALID, "only one size may be -1");
        if (!gr_check_shape(context, &others))
            return false;
        int64_t known = gr_shape_count(&others);
        if (known == 0 || count % known != 0)
            return gr_fail(error, GR_INVALID,
                           "no one size in place of -1 gives shape %s its %" PRId64 " elements",
                           gr_describe_shape(*shape).text, count);
        shape->sizes[axis] = count / known;
    }
    return true;
}

gr_tensor *gr_reshape(gr_tensor *x, gr_shape shape) {
    gr_call call = GR_CALL(x);
    if (!gr_enter(&call))
        return NULL;
    if (!infer_size(call.context, &shape, gr_count(x)))
        return gr_leave(&call, NULL);
    gr_tensor *y = gr_view_reshape(x, shape);
    // In f32 there is no padding, and this would have been a view.
    if (y && y->storage != x->storage && x->storage->padded_row != 0 &&
        x->view.strides[x->view.shape.rank - 1] == 1)
        y->storage->read_only = "half precision pads these rows, so gr_reshape had to copy them";
    return gr_record(&call, y, (gr_derivative){.backward = reshape_backward});
}

gr_tensor *gr_unsqueeze(gr_tensor *x, int axis) {
    gr_call call = GR_CALL(x);
    if (!gr_enter(&call))
        return NULL;
    gr_shape shape = {.rank = x->view.shape.rank + 1};
    if (!gr_check_shape(call.context, &shape) || !gr_check_axis(call.context, &axis, shape.rank))
        return gr_leave(&call, NULL);
    for (int i = 0; i < shape.rank; i++)
        shape.sizes[i] = i == axis ? 1 : x->view.shape.sizes[i < axis ? i : i - 1];
    return gr_leave(&call, gr_reshape(x, shape));
}
