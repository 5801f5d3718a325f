// Arithmetic, exp, log and sqrt, each below its derivative.
#include "autograd/tape.h"
#include "ops/formula.h"

#include <gradus/ops.h>

static void add_backward(const gr_node *node, gr_tensor *grad) {
    gr_accumulate(node->inputs[0], grad);
    gr_accumulate(node->inputs[1], grad);
}

gr_tensor *gr_add(gr_tensor *a, gr_tensor *b) {
    gr_call call = GR_CALL(a, b);
    if (!gr_enter(&call))
        return NULL;
    return gr_record(&call, add(a, b), (gr_derivative){.backward = add_backward});
}

gr_tensor *gr_shift(gr_tensor *x, double term) {
    gr_call call = GR_CALL(x);
    if (!gr_enter_real(&call))
        return NULL;
    return gr_record(&call, gr_map_with(GR_MAP_ADD, x, term),
                     (gr_derivative){.backward = add_backward});
}

static void sub_backward(const gr_node *node, gr_tensor *grad) {
    gr_accumulate(node->inputs[0], grad);
    if (node->inputs[1])
        gr_accumulate(node->inputs[1], gr_map(GR_MAP_NEGATE, grad));
}

gr_tensor *gr_sub(gr_tensor *a, gr_tensor *b) {
    gr_call call = GR_CALL(a, b);
    if (!gr_enter(&call))
        return NULL;
    return gr_record(&call, sub(a, b), (gr_derivative){.backward = sub_backward});
}

static void scale_backward(const gr_node *node, gr_tensor *grad) {
    gr_accumulate(node->inputs[0], gr_map_with(GR_MAP_MUL, grad, node->derivative.factor));
}

gr_tensor *gr_scale(gr_tensor *x, double factor) {
    gr_call call = GR_CALL(x);
    if (!gr_enter_real(&call))
        return NULL;
    return gr_record(&call, gr_map_with(GR_MAP_MUL, x, factor),
                     (gr_derivative){scale_backward, .factor = factor});
}

gr_tensor *gr_negate(gr_tensor *x) {
    gr_call call = GR_CALL(x);
    if (!gr_enter(&call))
        return NULL;
    return gr_record(&call, gr_map(GR_MAP_NEGATE, x),
                     (gr_derivative){scale_backward, .factor = -1});
}

static void mul_backward(const gr_node *node, gr_tensor *grad) {
    if (node->inputs[0])
        gr_accumulate(node->inputs[0], mul(grad, gr_saved(node, 1)));
    if (node->inputs[1])
        gr_accumulate(node->inputs[1], mul(grad, gr_saved(node, 0)));
}

gr_tensor *gr_mul(gr_tensor *a, gr_tensor *b) {
    gr_call call = GR_CALL(a, b);
    if (!gr_enter(&call))
        return NULL;
    gr_derivative derivative = {mul_backward, .saved = {gr_saved_for(b, a), gr_saved_for(a, b)}};
    return gr_record(&call, mul(a, b), derivative);
}

// d/da = 1/b and d/db = −(a/b)/b. The second never forms b², which could overflow.
static void div_backward(const gr_node *node, gr_tensor *grad) {
    gr_tensor *b = gr_saved(node, 1), *over_b = divide(grad, b);
    gr_accumulate(node->inputs[0], over_b);
    if (node->inputs[1])
        gr_accumulate(node->inputs[1], gr_map(GR_MAP_NEGATE, mul(over_b, gr_saved(node, 0))));
}

gr_tensor *gr_div(gr_tensor *a, gr_tensor *b) {
    gr_call call = GR_CALL(a, b);
    if (!gr_enter_real(&call))
        return NULL;
    gr_tensor *y = divide(a, b);
    return gr_record(&call, y, (gr_derivative){div_backward, .saved = {gr_saved_for(b, y), b}});
}

static void exp_backward(const gr_node *node, gr_tensor *grad) {
    gr_accumulate(node->inputs[0], mul(grad, gr_saved(node, 0)));
}

gr_tensor *gr_exp(gr_tensor *x) {
    gr_call call = GR_CALL(x);
    if (!gr_enter_real(&call))
        return NULL;
    gr_tensor *y = gr_map(GR_MAP_EXP, x);
    return gr_record(&call, y, (gr_derivative){exp_backward, .saved = {y}});
}

static void log_backward(const gr_node *node, gr_tensor *grad) {
    gr_accumulate(node->inputs[0], divide(grad, gr_saved(node, 0)));
}

gr_tensor *gr_log(gr_tensor *x) {
    gr_call call = GR_CALL(x);
    if (!gr_enter_real(&call))
        return NULL;
    return gr_record(&call, gr_map(GR_MAP_LOG, x), (gr_derivative){log_backward, .saved = {x}});
}

static void sqrt_backward(const gr_node *node, gr_tensor *grad) {
    gr_accumulate(node->inputs[0], divide(grad, gr_map_with(GR_MAP_MUL, gr_saved(node, 0), 2)));
}

gr_tensor *gr_sqrt(gr_tensor *x) {
    gr_call call = GR_CALL(x);
    if (!gr_enter_real(&call))
        return NULL;
    gr_tensor *y = gr_map(GR_MAP_SQRT, x);
    return gr_record(&call, y, (gr_derivative){sqrt_backward, .saved = {y}});
}
