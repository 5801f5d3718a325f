// The losses. Each has a derivative of its own, which is shorter and safer than the composed one.
#include "autograd/formula.h"
#include "autograd/tape.h"

#include <gradus/loss.h>

static gr_tensor *mean_of(gr_tensor *terms) {
    gr_tensor *sum = gr_view_reshape(gr_reduce(GR_REDUCE_SUM, terms, ~0U), GR_SCALAR);
    return gr_map_with(GR_MAP_DIV, sum, (double)gr_count(terms));
}

// The gradient of each of the terms that a mean was taken of.
static gr_tensor *share_of(gr_tensor *grad, const gr_tensor *terms) {
    return gr_map_with(GR_MAP_DIV, grad, (double)gr_count(terms));
}

// Broadcasting [n, 1] against [n] would quietly compare every prediction with every target.
static bool enter_paired(gr_call *call) {
    if (!gr_enter_real(call))
        return false;
    gr_tensor *prediction = call->inputs[0], *target = call->inputs[1];
    if (!gr_same_shape(&prediction->view.shape, &target->view.shape))
        gr_refuse(call->context, "the prediction and the target must have the same shape");
    else if (gr_check_same_type(prediction, target))
        return true;
    gr_leave(call, NULL);
    return false;
}

static void mse_backward(const gr_node *node, gr_tensor *grad) {
    gr_tensor *error = gr_saved(node, 0), *share = share_of(grad, error);
    if (node->inputs[0])
        gr_accumulate(node->inputs[0], mul(error, gr_map_with(GR_MAP_MUL, share, 2)));
    if (node->inputs[1])
        gr_accumulate(node->inputs[1], mul(error, gr_map_with(GR_MAP_MUL, share, -2)));
}

gr_tensor *gr_mse(gr_tensor *prediction, gr_tensor *target) {
    gr_call call = GR_CALL(prediction, target);
    if (!enter_paired(&call))
        return NULL;
    gr_tensor *error = sub(gr_widen(prediction), gr_widen(target));
    return gr_record(&call, mean_of(mul(error, error)),
                     (gr_derivative){mse_backward, .saved = {error}});
}

// −log(p), at most 100
static gr_tensor *surprise(gr_tensor *p) {
    return gr_map_with(GR_MAP_MIN, gr_map(GR_MAP_NEGATE, gr_map(GR_MAP_LOG, p)), 100);
}

static gr_tensor *one_minus(gr_tensor *x) {
    return gr_affine_map(x, -1, 1);
}

// d/dp = (p − t) / (p(1 − p)), with the divisor kept away from zero.
static void binary_backward(const gr_node *node, gr_tensor *grad) {
    gr_tensor *p = gr_saved(node, 0), *t = gr_saved(node, 1), *share = share_of(grad, p);
    if (node->inputs[0]) {
        gr_tensor *variance = gr_map_with(GR_MAP_MAX, mul(p, one_minus(p)), 1e-12);
        gr_accumulate(node->inputs[0], mul(divide(sub(p, t), variance), share));
    }
    if (node->inputs[1])
        gr_accumulate(node->inputs[1], mul(sub(surprise(p), surprise(one_minus(p))), share));
}

gr_tensor *gr_binary_cross_entropy(gr_tensor *probability, gr_tensor *target) {
    gr_call call = GR_CALL(probability, target);
    if (!enter_paired(&call))
        return NULL;
    gr_tensor *p = gr_widen(probability), *t = gr_widen(target);
    gr_tensor *terms = mul_add(t, surprise(p), mul(one_minus(t), surprise(one_minus(p))));
    return gr_record(&call, mean_of(terms), (gr_derivative){binary_backward, .saved = {p, t}});
}

// d/dx = sigmoid(x) − t
static void logit_backward(const gr_node *node, gr_tensor *grad) {
    gr_tensor *x = gr_saved(node, 0), *t = gr_saved(node, 1), *share = share_of(grad, x);
    if (node->inputs[0])
        gr_accumulate(node->inputs[0], mul(sub(gr_logistic(x), t), share));
    if (node->inputs[1])
        gr_accumulate(node->inputs[1], mul(x, gr_map(GR_MAP_NEGATE, share)));
}

// max(x, 0) − x·t + log(1 + exp(−|x|)), whose exponential is at most 1.
gr_tensor *gr_binary_cross_entropy_with_logits(gr_tensor *logit, gr_tensor *target) {
    gr_call call = GR_CALL(logit, target);
    if (!enter_paired(&call))
        return NULL;
    gr_tensor *x = gr_widen(logit), *t = gr_widen(target), *minus_x = gr_map(GR_MAP_NEGATE, x);
    gr_tensor *small = gr_map(GR_MAP_EXP, gr_map(GR_MAP_MIN, x, minus_x));
    gr_tensor *terms = add(mul_add(minus_x, t, gr_map_with(GR_MAP_MAX, x, 0)),
                           gr_map(GR_MAP_LOG, gr_map_with(GR_MAP_ADD, small, 1)));
    return gr_record(&call, mean_of(terms), (gr_derivative){logit_backward, .saved = {x, t}});
}

// softmax(logits), less 1 at the label.
static void cross_entropy_backward(const gr_node *node, gr_tensor *grad) {
    gr_tensor *powers = gr_saved(node, 0), *totals = gr_saved(node, 1), *labels = gr_saved(node, 2);
    gr_tensor *share = share_of(grad, labels), *slope = mul(powers, divide(share, totals));
    gr_accumulate(node->inputs[0],
                  gr_scatter_into(slope, gr_shape_of(slope).rank - 1, labels,
                                  gr_map(GR_MAP_NEGATE, share), GR_INDEX_OF_LABEL));
}

// log Σ exp(logits) − logits[label]. No probability is formed, so none can underflow to 0.
gr_tensor *gr_cross_entropy(gr_tensor *logits, gr_tensor *labels) {
    gr_call call = GR_CALL(logits, labels);
    if (!gr_enter_real(&call))
        return NULL;
    gr_shape rows = logits->view.shape;
    int classes_axis = --rows.rank;
    if (!gr_same_shape(&rows, &labels->view.shape))
        return gr_leave(&call, gr_refuse(call.context, "the labels must have the shape of the "
                                                       "logits without their last axis"));
    rows.sizes[rows.rank++] = 1;
    gr_tensor *column = gr_view_reshape(labels, rows);

    gr_tensor *shifted = gr_below_maximum(gr_widen(logits), 1U << classes_axis);
    gr_tensor *chosen = gr_take(shifted, classes_axis, column, GR_INDEX_OF_LABEL);
    gr_tensor *powers = gr_map_into(shifted, GR_MAP_EXP, shifted);
    gr_tensor *totals = gr_reduce(GR_REDUCE_SUM, powers, 1U << classes_axis);
    return gr_record(&call, mean_of(sub(gr_map(GR_MAP_LOG, totals), chosen)),
                     (gr_derivative){cross_entropy_backward, .saved = {powers, totals, column}});
}
