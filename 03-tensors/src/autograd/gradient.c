// Adding up gradients. A tensor that was used twice gets a term from each use. The first term
// simply becomes the gradient, so nothing is ever zeroed just to be added to.
#include "autograd/tape.h"

#include <gradus/autograd.h>

static void set_gradient(gr_node *node, gr_tensor *grad) {
    gr_keep(grad);
    gr_release(node->grad);
    node->grad = grad;
    node->has_grad = grad != NULL;
}

// An inner node may hold a gradient that it shares: a + b hands the same tensor to both inputs.
// Nor is a narrow one added to: each term would be rounded away in a long sum.
static bool owns_gradient(const gr_node *node) {
    const gr_tensor *grad = node->grad;
    return grad && (node->leaf || (grad->references == 1 && grad->storage->references == 1 &&
                                   gr_is_dense(&grad->view) && !gr_is_narrow(grad)));
}

// Memory for the gradient that may be written. It holds the sum so far, if there is one.
static gr_tensor *writable_gradient(gr_node *node) {
    if (!owns_gradient(node)) {
        gr_tensor *own = gr_empty(node->context, node->dtype, node->shape);
        set_gradient(node, node->has_grad ? gr_map_into(own, GR_MAP_COPY, node->grad) : own);
    }
    node->has_grad = node->grad != NULL;
    return node->grad;
}

void gr_accumulate(gr_node *node, gr_tensor *grad) {
    if (!node || !grad)
        return;
    grad = gr_convert(gr_sum_to_shape(grad, node->shape), node->dtype);
    if (!grad)
        return;
    if (node->has_grad && owns_gradient(node))
        gr_map_into(node->grad, GR_MAP_ADD, node->grad, grad);
    else if (node->has_grad)
        set_gradient(node, gr_map(GR_MAP_ADD, node->grad, grad));
    else if (node->leaf) // its gradient stays at one address, step after step
        gr_map_into(writable_gradient(node), GR_MAP_COPY, grad);
    else
        set_gradient(node, grad);
}

void gr_accumulate_product(gr_node *node, gr_tensor *a, gr_tensor *b, gr_precision precision) {
    gr_shape shape;
    if (!node || !gr_product_shape(a, b, &shape))
        return;
    if (!gr_same_shape(&shape, &node->shape)) {
        gr_accumulate(node, gr_product(a, b, precision));
    } else if (node->stored != node->dtype && !node->has_grad) {
        set_gradient(node,
                     gr_product_into(gr_empty_stored(a, node->stored, shape), a, b, 0, precision));
    } else {
        double beta = node->has_grad ? 1 : 0;
        gr_product_into(writable_gradient(node), a, b, beta, precision);
    }
}

gr_tensor *gr_finish_gradient(gr_node *node) {
    if (node->stored == node->dtype)
        return gr_widen(node->grad);
    set_gradient(node, gr_stored_as(node->grad, node->stored));
    return node->grad;
}

gr_tensor *gr_gradient_to_add_to(gr_node *node) {
    if (!node)
        return NULL;
    return node->has_grad ? writable_gradient(node) : gr_fill(writable_gradient(node), 0);
}

gr_tensor *gr_grad(gr_tensor *tensor) {
    gr_call call = GR_CALL(tensor);
    if (!gr_enter(&call))
        return NULL;
    gr_node *node = tensor->node;
    if (!node || !node->leaf)
        return gr_leave(&call, gr_refuse(call.context, "only a parameter, or a tensor given to "
                                                       "gr_require_grad, keeps a gradient"));
    if (node->has_grad)
        return gr_leave(&call, gr_alias(node->grad));
    gr_tensor *zeros = gr_fill(gr_empty_like(tensor), 0);
    if (zeros)
        zeros->storage->read_only = "no gradient has come yet, so a write to it would be lost";
    return gr_leave(&call, zeros);
}

void gr_zero_grad(gr_tensor *tensor) {
    if (!tensor || !gr_claim(tensor->context))
        return;
    if (tensor->node)
        tensor->node->has_grad = tensor->node->may_overflow = false;
    gr_unclaim(tensor->context);
}
