// The activation functions, each below its derivative.
#include "autograd/formula.h"
#include "autograd/tape.h"

#include <gradus/ops.h>

#include <math.h>

// 1 − y²
static gr_tensor *tanh_slope(gr_tensor *y) {
    return gr_affine_map(mul(y, y), -1, 1);
}

static void tanh_backward(const gr_node *node, gr_tensor *grad) {
    gr_accumulate(node->inputs[0], mul(grad, tanh_slope(gr_saved(node, 0))));
}

gr_tensor *gr_tanh(gr_tensor *x) {
    gr_call call = GR_CALL(x);
    if (!gr_enter_real(&call))
        return NULL;
    gr_tensor *y = gr_map(GR_MAP_TANH, x);
    return gr_record(&call, y, (gr_derivative){tanh_backward, .saved = {y}});
}

// y(1 − y). The chain rule through the exponential would meet ∞ · 0 far to the left.
static void sigmoid_backward(const gr_node *node, gr_tensor *grad) {
    gr_tensor *y = gr_saved(node, 0);
    gr_accumulate(node->inputs[0], mul(grad, mul(y, gr_affine_map(y, -1, 1))));
}

gr_tensor *gr_sigmoid(gr_tensor *x) {
    gr_call call = GR_CALL(x);
    if (!gr_enter_real(&call))
        return NULL;
    gr_tensor *y = gr_logistic(gr_widen(x));
    return gr_record(&call, y, (gr_derivative){sigmoid_backward, .saved = {y}});
}

// The gradient passes wherever the output is not zero.
static void relu_backward(const gr_node *node, gr_tensor *grad) {
    gr_accumulate(node->inputs[0],
                  gr_map(GR_MAP_SELECT, gr_saved(node, 0), grad, gr_constant(grad, 0)));
}

gr_tensor *gr_relu(gr_tensor *x) {
    gr_call call = GR_CALL(x);
    if (!gr_enter_real(&call))
        return NULL;
    gr_tensor *y = gr_map_with(GR_MAP_MAX, x, 0);
    return gr_record(&call, y, (gr_derivative){relu_backward, .saved = {y}});
}

// GELU is x · gate(x), where the gate rises from 0 to 1 as (1 + s)/2. Backward computes the gate
// again from x, which is cheaper than keeping it in memory.
static gr_tensor *gate_from(gr_tensor *s) {
    gr_tensor *half = gr_constant(s, 0.5);
    return gr_map_into(s, GR_MAP_MUL_ADD, s, half, half);
}

// The normal distribution's Φ(x): s = erf(x/√2).
static gr_tensor *erf_gate(gr_tensor *x) {
    gr_tensor *s = gr_map_with(GR_MAP_MUL, x, M_SQRT1_2);
    return gate_from(gr_map_into(s, GR_MAP_ERF, s));
}

// Φ(x) + x·φ(x), with φ(x) = exp(−x²/2) / √(2π)
static void gelu_backward(const gr_node *node, gr_tensor *grad) {
    gr_tensor *x = gr_saved(node, 0), *slope = mul(x, x);
    gr_map_into(slope, GR_MAP_MUL_ADD, slope, gr_constant(x, -0.5),
                gr_constant(x, -0.5 * log(2 * M_PI)));
    gr_map_into(slope, GR_MAP_EXP, slope);
    gr_map_into(slope, GR_MAP_MUL_ADD, slope, x, erf_gate(x));
    gr_accumulate(node->inputs[0], gr_map_into(slope, GR_MAP_MUL, slope, grad));
}

gr_tensor *gr_gelu(gr_tensor *x) {
    gr_call call = GR_CALL(x);
    if (!gr_enter_real(&call))
        return NULL;
    gr_tensor *wide = gr_widen(x), *gate = erf_gate(wide);
    return gr_record(&call, gr_map_into(gate, GR_MAP_MUL, gate, wide),
                     (gr_derivative){gelu_backward, .saved = {x}});
}

// The approximation: s = tanh(u), with u = √(2/π) · (x + 0.044715 x³).
static const double linear_term = M_2_SQRTPI * M_SQRT1_2;
static const double cubic_term = M_2_SQRTPI * M_SQRT1_2 * 0.044715;

static gr_tensor *tanh_of_cubic(gr_tensor *x, gr_tensor *square) {
    gr_tensor *u = gr_affine_map(square, cubic_term, linear_term);
    gr_map_into(u, GR_MAP_MUL, u, x);
    return gr_map_into(u, GR_MAP_TANH, u);
}

// (1 + s)/2 + x · (1 − s²) · u′/2
static void gelu_tanh_backward(const gr_node *node, gr_tensor *grad) {
    gr_tensor *x = gr_saved(node, 0), *square = mul(x, x), *s = tanh_of_cubic(x, square);
    gr_tensor *slope = tanh_slope(s);
    gr_map_into(slope, GR_MAP_MUL, slope, gr_affine_map(square, 1.5 * cubic_term, linear_term / 2));
    gr_map_into(slope, GR_MAP_MUL_ADD, slope, x, gate_from(s));
    gr_accumulate(node->inputs[0], gr_map_into(slope, GR_MAP_MUL, slope, grad));
}

gr_tensor *gr_gelu_tanh(gr_tensor *x) {
    gr_call call = GR_CALL(x);
    if (!gr_enter_real(&call))
        return NULL;
    gr_tensor *wide = gr_widen(x), *gate = gate_from(tanh_of_cubic(wide, mul(wide, wide)));
    return gr_record(&call, gr_map_into(gate, GR_MAP_MUL, gate, wide),
                     (gr_derivative){gelu_tanh_backward, .saved = {x}});
}
