// Matrix products. The derivative of a product is two more products, on transposed views.
#include "ops/matmul.h"

#include "autograd/tape.h"

#include <gradus/ops.h>

#include <inttypes.h>

// Cast here, and not in gr_product, so that the tape saves the cast and backward needs no other.
// Formatted weights stay as they are, and are multiplied by f32.
static gr_tensor *as_operand(gr_tensor *x, const gr_tensor *weight) {
    return gr_is_formatted(weight) ? x : gr_stored_as(x, gr_activation_type(x));
}

static gr_tensor *stored_product(gr_tensor *a, gr_tensor *b, gr_dtype stored,
                                 gr_precision precision) {
    gr_shape shape;
    if (!gr_product_shape(a, b, &shape))
        return NULL;
    return gr_product_into(gr_empty_stored(a, stored, shape), a, b, 0, precision);
}

// For y = a·b:  da = grad·bᵀ  and  db = aᵀ·grad.
static void matmul_backward(const gr_node *node, gr_tensor *grad) {
    const gr_derivative *made = &node->derivative;
    grad = gr_convert(grad, node->dtype); // a product's operands share one type
    gr_accumulate_product(node->inputs[0], grad, gr_view_transpose(made->saved[1]),
                          made->precision);
    gr_accumulate_product(node->inputs[1], gr_view_transpose(made->saved[0]), grad,
                          made->precision);
}

gr_tensor *gr_multiply_matrices(gr_tensor *a, gr_tensor *b, gr_dtype stored) {
    gr_call call = GR_CALL(a, b);
    call.name = "gr_matmul";
    if (!gr_enter(&call))
        return NULL;
    gr_precision precision = call.context->precision;
    gr_tensor *left = as_operand(a, b), *right = as_operand(b, b);
    return gr_record(&call, stored_product(left, right, stored, precision),
                     (gr_derivative){matmul_backward,
                                     .saved = {gr_saved_for(b, left), gr_saved_for(a, right)},
                                     .precision = precision});
}

// [..., n] as [rows, n]: a batch against one matrix is a single, taller product.
static gr_tensor *as_rows(gr_tensor *x) {
    gr_shape leading = x->view.shape;
    int64_t width = leading.sizes[--leading.rank];
    return leading.rank == 1 ? x : gr_reshape(x, GR_SHAPE(gr_shape_count(&leading), width));
}

// The reverse: gives the rows of `y` the leading axes of `x`.
static gr_tensor *unfold_rows(gr_tensor *y, const gr_tensor *x) {
    gr_shape shape = x->view.shape;
    shape.sizes[shape.rank - 1] = gr_shape_of(y).sizes[1];
    return shape.rank == 2 ? y : gr_reshape(y, shape);
}

static gr_tensor *remove_axis(gr_tensor *x, int back) {
    if (!x)
        return NULL;
    gr_shape shape = x->view.shape;
    for (int axis = shape.rank - back; axis < shape.rank - 1; axis++)
        shape.sizes[axis] = shape.sizes[axis + 1];
    shape.rank--;
    return gr_reshape(x, shape);
}

gr_tensor *gr_matmul(gr_tensor *a, gr_tensor *b) {
    gr_call call = GR_CALL(a, b);
    if (!gr_enter_real(&call))
        return NULL;
    int a_rank = a->view.shape.rank, b_rank = b->view.shape.rank;
    gr_dtype stored = gr_activation_type(a);
    gr_tensor *y;
    if (a_rank == 0 || b_rank == 0)
        y = gr_refuse(call.context, "each operand needs at least one axis");
    else if (b_rank == 1)
        y = remove_axis(gr_matmul(a, gr_unsqueeze(b, 1)), 1);
    else if (b_rank == 2)
        y = unfold_rows(gr_multiply_matrices(as_rows(a), b, stored), a);
    else if (a_rank == 1)
        y = remove_axis(gr_multiply_matrices(gr_unsqueeze(a, 0), b, stored), 2);
    else
        y = gr_multiply_matrices(a, b, stored);
    return gr_leave(&call, y);
}

// For y = x·wᵀ + bias:  dx = grad·w,  dw = gradᵀ·x,  and dbias sums the rows of grad.
// Composed of a transpose and a product, dw would arrive transposed and need a copy.
static void affine_backward(const gr_node *node, gr_tensor *grad) {
    const gr_derivative *made = &node->derivative;
    gr_accumulate_product(node->inputs[0], node->grad, made->saved[1], made->precision);
    gr_accumulate_product(node->inputs[1], gr_view_transpose(node->grad), made->saved[0],
                          made->precision);
    gr_accumulate(node->inputs[2], grad);
}

static gr_tensor *affine_of_rows(gr_call call, gr_tensor *x) {
    gr_tensor *weight = call.inputs[1], *bias = call.count > 2 ? call.inputs[2] : NULL;
    call.inputs = (gr_tensor *[]){x, weight, bias};
    if (!gr_enter(&call))
        return NULL;
    gr_precision precision = call.context->precision;
    gr_tensor *left = as_operand(x, weight), *right = as_operand(weight, weight), *y;
    if (bias) { // which joins the sums before they are rounded
        y = gr_product(left, gr_view_transpose(right), precision);
        y = gr_stored_as(gr_map_into(y, GR_MAP_ADD, y, bias), gr_activation_type(x));
    } else {
        y = stored_product(left, gr_view_transpose(right), gr_activation_type(x), precision);
    }
    return gr_record(&call, y,
                     (gr_derivative){affine_backward,
                                     .saved = {gr_saved_for(weight, left), gr_saved_for(x, right)},
                                     .precision = precision});
}

static bool check_affine(const gr_tensor *x, const gr_tensor *weight, const gr_tensor *bias) {
    gr_error *error = &x->context->error;
    const gr_shape *shape = &x->view.shape;
    const int64_t *sizes = weight->view.shape.sizes;
    if (weight->view.shape.rank != 2)
        return gr_fail(error, GR_INVALID, "the weight must have two axes, [out, in]");
    if (shape->rank == 0 || shape->sizes[shape->rank - 1] != sizes[1])
        return gr_fail(error, GR_INVALID,
                       "the input's last axis must have the weight's %" PRId64 " inputs", sizes[1]);
    if (bias && !gr_same_shape(&bias->view.shape, &GR_SHAPE(sizes[0])))
        return gr_fail(error, GR_INVALID, "the bias must have shape [%" PRId64 "]", sizes[0]);
    return true;
}

gr_tensor *gr_affine(gr_tensor *x, gr_tensor *weight, gr_tensor *bias) {
    gr_call call = bias ? GR_CALL(x, weight, bias) : GR_CALL(x, weight);
    if (!gr_enter_real(&call))
        return NULL;
    if (!check_affine(x, weight, bias))
        return gr_leave(&call, NULL);
    return gr_leave(&call, unfold_rows(affine_of_rows(call, as_rows(x)), x));
}
