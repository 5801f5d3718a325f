// The activation functions, each below its derivative. ReLU, GELU and SiLU keep a tensor narrow.
// Tanh and the sigmoid do not: their slope lies in how far they are from 1, which bf16 would lose.
#include "autograd/tape.h"
#include "ops/formula.h"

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
    gr_tensor *y = gr_convert(node->derivative.saved[0], gr_dtype_of(grad));
    gr_accumulate(node->inputs[0], gr_map(GR_MAP_SELECT, y, grad, gr_constant(grad, 0)));
}

gr_tensor *gr_relu(gr_tensor *x) {
    gr_call call = GR_CALL(x);
    if (!gr_enter_real(&call))
        return NULL;
    gr_tensor *y = gr_empty_stored(x, gr_stored_type(x), x->view.shape);
    gr_map_into(y, GR_MAP_MAX, x, gr_constant(x, 0));
    return gr_record(&call, y, (gr_derivative){relu_backward, .saved = {y}});
}

// GELU is x · gate(x), where the gate rises from 0 to 1. Backward computes the gate again from x,
// which is cheaper than keeping it in memory.

// The normal distribution's Φ(x) = (1 + erf(x/√2)) / 2.
static gr_tensor *erf_gate(gr_tensor *x) {
    gr_tensor *s = gr_map_with(GR_MAP_MUL, x, M_SQRT1_2), *half = gr_constant(s, 0.5);
    return gr_map_into(s, GR_MAP_MUL_ADD, gr_map_into(s, GR_MAP_ERF, s), half, half);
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
    return gr_record_stored(&call, gr_map_into(gate, GR_MAP_MUL, gate, wide), gr_stored_type(x),
                            (gr_derivative){gelu_backward, .saved = {x}});
}

// The approximate gate is (1 + tanh(u)) / 2, with u = √(2/π) · (x + 0.044715 x³). Far to the left
// that sum cancels to 0, so it is computed as its equal, 1 / (1 + exp(−2u)).
static const double linear_term = M_2_SQRTPI * M_SQRT1_2;
static const double cubic_term = M_2_SQRTPI * M_SQRT1_2 * 0.044715;

static gr_tensor *inverse_gate(gr_tensor *x, gr_tensor *square) {
    gr_tensor *d = gr_affine_map(square, -2 * cubic_term, -2 * linear_term);
    gr_map_into(d, GR_MAP_MUL, d, x);
    gr_map_into(d, GR_MAP_EXP, d);
    return gr_map_into(d, GR_MAP_ADD, d, gr_constant(d, 1));
}

// gate · (1 + k · (1 − gate)), with k = 2x · u′
static void gelu_tanh_backward(const gr_node *node, gr_tensor *grad) {
    gr_tensor *x = gr_saved(node, 0), *square = mul(x, x), *d = inverse_gate(x, square);
    gr_tensor *k = gr_affine_map(square, 6 * cubic_term, 2 * linear_term);
    gr_map_into(k, GR_MAP_MUL, k, x);
    gr_map_into(k, GR_MAP_SUB, k, divide(k, d));
    // The gradient comes last, so that fusion can keep one array for backward: the whole slope.
    gr_tensor *slope = gr_map_into(k, GR_MAP_DIV, gr_map_with(GR_MAP_ADD, k, 1), d);
    gr_accumulate(node->inputs[0], gr_map_into(slope, GR_MAP_MUL, slope, gr_widen(grad)));
}

gr_tensor *gr_gelu_tanh(gr_tensor *x) {
    gr_call call = GR_CALL(x);
    if (!gr_enter_real(&call))
        return NULL;
    gr_tensor *wide = gr_widen(x), *d = inverse_gate(wide, mul(wide, wide));
    return gr_record_stored(&call, gr_map_into(d, GR_MAP_DIV, wide, d), gr_stored_type(x),
                            (gr_derivative){gelu_tanh_backward, .saved = {x}});
}

// SiLU's gate is the sigmoid s. The slope of x·s is s + x·s(1 − s).
static void silu_backward(const gr_node *node, gr_tensor *grad) {
    gr_tensor *x = gr_saved(node, 0), *gate = gr_logistic(x), *slope = gr_affine_map(gate, -1, 1);
    gr_map_into(slope, GR_MAP_MUL_ADD, slope, x, gr_constant(x, 1));
    gr_map_into(slope, GR_MAP_MUL, slope, gate);
    gr_accumulate(node->inputs[0], gr_map_into(slope, GR_MAP_MUL, slope, gr_widen(grad)));
}

gr_tensor *gr_silu(gr_tensor *x) {
    gr_call call = GR_CALL(x);
    if (!gr_enter_real(&call))
        return NULL;
    gr_tensor *wide = gr_widen(x), *d = gr_map(GR_MAP_NEGATE, wide);
    gr_map_into(d, GR_MAP_EXP, d);
    gr_map_into(d, GR_MAP_ADD, d, gr_constant(d, 1));
    return gr_record_stored(&call, gr_map_into(d, GR_MAP_DIV, wide, d), gr_stored_type(x),
                            (gr_derivative){silu_backward, .saved = {x}});
}
