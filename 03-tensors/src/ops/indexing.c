// Choosing and joining elements. The gradient goes back to wherever each one came from.
#include "autograd/tape.h"

#include <gradus/ops.h>

static void scatter_gradient(const gr_node *node, gr_tensor *grad, gr_index_use use) {
    gr_node *table = node->inputs[0];
    gr_tensor *indices = node->derivative.saved[0];
    int axis = node->derivative.slice.axis;
    if (table->dtype == gr_dtype_of(grad)) {
        gr_scatter_into(gr_gradient_to_add_to(table), axis, indices, grad, use);
    } else { // a half-precision table, whose sums must still run in f32
        gr_tensor *sums = gr_fill(gr_empty(node->context, GR_F32, table->shape), 0);
        gr_accumulate(table, gr_scatter_into(sums, axis, indices, grad, use));
    }
}

static void gather_backward(const gr_node *node, gr_tensor *grad) {
    scatter_gradient(node, grad, GR_INDEX_OF_ELEMENT);
}

gr_tensor *gr_gather(gr_tensor *x, int axis, gr_tensor *indices) {
    gr_call call = GR_CALL(x, indices);
    if (!gr_enter(&call))
        return NULL;
    if (indices->view.shape.rank != x->view.shape.rank)
        gr_refuse(call.context, "the indices must have as many axes as the tensor");
    if (!gr_ok(call.context) || !gr_check_axis(call.context, &axis, x->view.shape.rank))
        return gr_leave(&call, NULL);
    return gr_record(&call, gr_take(x, axis, indices, GR_INDEX_OF_ELEMENT),
                     (gr_derivative){gather_backward, .saved = {indices}, .slice.axis = axis});
}

static void gather_rows_backward(const gr_node *node, gr_tensor *grad) {
    gr_shape rows = GR_SHAPE(gr_count(node->derivative.saved[0]), node->inputs[0]->shape.sizes[1]);
    scatter_gradient(node, gr_view_reshape(grad, rows), GR_INDEX_OF_ROW);
}

// A gather along axis 0, with each index broadcast along its row.
gr_tensor *gr_gather_rows(gr_tensor *table, gr_tensor *indices) {
    gr_call call = GR_CALL(table, indices);
    if (!gr_enter(&call))
        return NULL;
    gr_shape shape = indices->view.shape;
    if (table->view.shape.rank != 2)
        return gr_leave(&call, gr_refuse(call.context, "the table must have two axes"));
    if (shape.rank == GR_MAX_RANK)
        return gr_leave(&call, gr_refuse(call.context, "the result would have too many axes"));
    shape.sizes[shape.rank++] = table->view.shape.sizes[1];

    gr_tensor *column = gr_view_reshape(indices, GR_SHAPE(gr_count(indices), 1));
    return gr_record(&call, gr_view_reshape(gr_take(table, 0, column, GR_INDEX_OF_ROW), shape),
                     (gr_derivative){gather_rows_backward, .saved = {column}, .slice.axis = 0});
}

static void place_backward(const gr_node *node, gr_tensor *grad) {
    const gr_node *piece = node->inputs[1];
    int axis = node->derivative.slice.axis;
    gr_accumulate(node->inputs[0], grad);
    if (piece)
        gr_accumulate(node->inputs[1], gr_view_slice(grad, axis, node->derivative.slice.start,
                                                     piece->shape.sizes[axis], 1));
}

// Copies `piece` into `whole`. A node has few inputs, so a concatenation is a chain of these.
static gr_tensor *place(gr_tensor *whole, gr_tensor *piece, int axis, int64_t start) {
    gr_call call = GR_CALL(whole, piece);
    call.name = "gr_concat";
    if (!gr_enter(&call))
        return NULL;
    gr_tensor *part = gr_view_slice(whole, axis, start, piece->view.shape.sizes[axis], 1);
    gr_map_into(part, GR_MAP_COPY, piece);
    return gr_record(&call, gr_alias(whole),
                     (gr_derivative){place_backward, .slice = {axis, start, 1}});
}

// Lengthens `shape` on `axis` by the piece's size there.
static bool extend_shape(gr_shape *shape, int axis, const gr_tensor *first, gr_tensor *piece,
                         int number) {
    gr_error *error = &first->context->error;
    if (!piece) {
        gr_fail(error, GR_INVALID, "operand %d is NULL", number);
        return false;
    }
    gr_shape across = piece->view.shape;
    across.sizes[axis] = shape->sizes[axis];
    if (!gr_same_shape(&across, shape))
        return gr_fail(error, GR_INVALID, "shapes %s and %s must differ only on axis %d",
                       gr_describe_shape(first->view.shape).text,
                       gr_describe_shape(piece->view.shape).text, axis);
    shape->sizes[axis] += piece->view.shape.sizes[axis];
    return gr_check_same_type(first, piece) && gr_check_shape(first->context, shape);
}

gr_tensor *gr_concat(gr_tensor *const *tensors, int count, int axis) {
    gr_tensor *first = NULL; // the first that knows its context
    for (int i = 0; tensors && i < count && !first; i++)
        first = tensors[i];
    gr_call call = GR_CALL_ON(first ? first->context : NULL);
    if (!first || !gr_enter(&call))
        return NULL;

    gr_shape shape = first->view.shape;
    if (!gr_check_axis(call.context, &axis, shape.rank))
        return gr_leave(&call, NULL);
    shape.sizes[axis] = 0;
    for (int i = 0; i < count; i++)
        if (!extend_shape(&shape, axis, first, tensors[i], i + 1))
            return gr_leave(&call, NULL);

    gr_tensor *whole = gr_empty(call.context, first->view.dtype, shape);
    int64_t start = 0;
    for (int i = 0; i < count; i++) {
        whole = place(whole, tensors[i], axis, start);
        start += tensors[i]->view.shape.sizes[axis];
    }
    return gr_leave(&call, whole);
}
