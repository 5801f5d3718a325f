// Layer normalization, and RMSNorm.
#include "autograd/tape.h"
#include "ops/formula.h"

#include <gradus/ops.h>

static gr_tensor *row_mean(gr_tensor *x) {
    if (!x)
        return NULL;
    int last = x->view.shape.rank - 1;
    gr_tensor *sum = gr_reduce(GR_REDUCE_SUM, x, 1U << last);
    return gr_map_into(sum, GR_MAP_DIV, sum, gr_constant(sum, (double)x->view.shape.sizes[last]));
}

enum { INPUT, WEIGHT, MEAN, MEAN_ERROR, INVERSE_DEVIATION }; // what is saved

// The input is in memory anyway, and the rest is three numbers a row. A saved copy of the result
// would cost more to write and to read than this does to compute.
static gr_tensor *normalize_again(const gr_node *node) {
    gr_tensor *y = sub(gr_saved(node, INPUT), gr_saved(node, MEAN));
    gr_map_into(y, GR_MAP_SUB, y, gr_saved(node, MEAN_ERROR));
    return gr_map_into(y, GR_MAP_MUL, y, gr_saved(node, INVERSE_DEVIATION));
}

// With n the normalized row and g = grad · weight:  dx = (g − mean(g) − n · mean(g · n)) / σ,
// where σ is the row's standard deviation.
// The two means take out what normalizing undoes anyway: a shift of the row, and a stretch.
static void normalize_backward(const gr_node *node, gr_tensor *grad) {
    gr_tensor *normalized = normalize_again(node);
    gr_tensor *inverse_deviation = gr_saved(node, INVERSE_DEVIATION);
    grad = gr_widen(grad);
    if (node->inputs[0]) {
        gr_tensor *g = mul(grad, gr_saved(node, WEIGHT));
        gr_tensor *stretch = gr_map(GR_MAP_NEGATE, row_mean(mul(g, normalized)));
        gr_map_into(g, GR_MAP_SUB, g, row_mean(g));
        gr_map_into(g, GR_MAP_MUL_ADD, normalized, stretch, g);
        gr_accumulate(node->inputs[0], gr_map_into(g, GR_MAP_MUL, g, inverse_deviation));
    }
    if (node->inputs[1])
        gr_accumulate(node->inputs[1], mul(grad, normalized));
    gr_accumulate(node->inputs[2], grad);
}

static bool check_normalize(const gr_call *call, double epsilon) {
    const gr_tensor *x = call->inputs[0];
    const gr_shape *shape = &x->view.shape;
    gr_error *error = &call->context->error;
    if (!(epsilon >= 0))
        return gr_fail(error, GR_INVALID, "epsilon must be at least 0, not %g", epsilon);
    for (int i = 1; i < call->count; i++) {
        if (!gr_check_same_type(x, call->inputs[i]))
            return false;
        if (shape->rank == 0 ||
            !gr_same_shape(&call->inputs[i]->view.shape, &GR_SHAPE(shape->sizes[shape->rank - 1])))
            return gr_fail(error, GR_INVALID,
                           "the weight%s must be as long as the input's last axis",
                           call->count > 2 ? " and the bias" : "");
    }
    return true;
}

gr_tensor *gr_normalize(gr_tensor *x, gr_tensor *weight, gr_tensor *bias, double epsilon) {
    gr_call call = GR_CALL(x, weight, bias);
    if (!gr_enter_real(&call))
        return NULL;
    if (!check_normalize(&call, epsilon))
        return gr_leave(&call, NULL);

    // The mean goes first. mean(x²) − mean(x)² would cancel to noise on [10000, 10001, 10002].
    gr_tensor *wide = gr_widen(x), *mean = row_mean(wide), *centered = sub(wide, mean);
    // A rounded mean leaves the same error in each element, which the division would magnify.
    gr_tensor *mean_error = row_mean(centered);
    gr_map_into(centered, GR_MAP_SUB, centered, mean_error);
    gr_tensor *variance = gr_map_with(GR_MAP_ADD, row_mean(mul(centered, centered)), epsilon);
    gr_tensor *inverse_deviation = divide(gr_constant(wide, 1), gr_map(GR_MAP_SQRT, variance));
    gr_tensor *y = gr_map_into(centered, GR_MAP_MUL, centered, inverse_deviation);
    gr_map_into(y, GR_MAP_MUL_ADD, y, gr_widen(weight), gr_widen(bias));
    gr_derivative derivative = {normalize_backward, .saved = {x, gr_saved_for(x, weight), mean,
                                                              mean_error, inverse_deviation}};
    return gr_record_stored(&call, y, gr_activation_type(x), derivative);
}

// ---- RMSNorm, which leaves the mean in

enum { ROOT_MEAN_SQUARE = WEIGHT + 1 };

// Layer norm's formula, without the term for a shift:  dx = (g − n · mean(g · n)) / rms.
static void rms_norm_backward(const gr_node *node, gr_tensor *grad) {
    gr_tensor *rms = gr_saved(node, ROOT_MEAN_SQUARE);
    gr_tensor *normalized = divide(gr_saved(node, INPUT), rms);
    grad = gr_widen(grad);
    if (node->inputs[0]) {
        gr_tensor *g = mul(grad, gr_saved(node, WEIGHT));
        gr_tensor *stretch = gr_map(GR_MAP_NEGATE, row_mean(mul(g, normalized)));
        gr_map_into(g, GR_MAP_MUL_ADD, normalized, stretch, g);
        gr_accumulate(node->inputs[0], gr_map_into(g, GR_MAP_DIV, g, rms));
    }
    if (node->inputs[1])
        gr_accumulate(node->inputs[1], mul(grad, normalized));
}

gr_tensor *gr_rms_norm(gr_tensor *x, gr_tensor *weight, double epsilon) {
    gr_call call = GR_CALL(x, weight);
    if (!gr_enter_real(&call))
        return NULL;
    if (!check_normalize(&call, epsilon))
        return gr_leave(&call, NULL);

    gr_tensor *wide = gr_widen(x), *y = mul(wide, wide);
    gr_tensor *rms = gr_map(GR_MAP_SQRT, gr_map_with(GR_MAP_ADD, row_mean(y), epsilon));
    gr_map_into(y, GR_MAP_DIV, wide, rms);
    gr_map_into(y, GR_MAP_MUL, y, gr_widen(weight));
    gr_derivative derivative = {rms_norm_backward, .saved = {x, gr_saved_for(x, weight), rms}};
    return gr_record_stored(&call, y, gr_activation_type(x), derivative);
}
