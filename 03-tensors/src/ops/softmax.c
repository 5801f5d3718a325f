// Softmax and its logarithm.
#include "autograd/tape.h"
#include "ops/formula.h"

#include <gradus/ops.h>

// y · (grad − Σ y·grad): the whole Jacobian of a row, never written out.
static void softmax_backward(const gr_node *node, gr_tensor *grad) {
    gr_tensor *y = gr_saved(node, 0), *work = mul(y, grad);
    gr_map_into(work, GR_MAP_SUB, grad, gr_reduce(GR_REDUCE_SUM, work, node->derivative.axes));
    gr_accumulate(node->inputs[0], gr_map_into(work, GR_MAP_MUL, work, y));
}

gr_tensor *gr_softmax(gr_tensor *x, int axis) {
    gr_call call = GR_CALL(x);
    if (!gr_enter_real(&call))
        return NULL;
    if (!gr_check_axis(call.context, &axis, x->view.shape.rank))
        return gr_leave(&call, NULL);
    unsigned axes = 1U << axis;
    gr_tensor *y = gr_below_maximum(gr_widen(x), axes);
    gr_map_into(y, GR_MAP_EXP, y);
    gr_map_into(y, GR_MAP_DIV, y, gr_reduce(GR_REDUCE_SUM, y, axes));
    return gr_record(&call, y, (gr_derivative){softmax_backward, .saved = {y}, .axes = axes});
}

// grad − softmax · Σ grad
static void log_softmax_backward(const gr_node *node, gr_tensor *grad) {
    gr_tensor *total = gr_reduce(GR_REDUCE_SUM, grad, node->derivative.axes);
    gr_tensor *work = gr_map(GR_MAP_EXP, gr_saved(node, 0));
    gr_map_into(work, GR_MAP_MUL_ADD, work, gr_map(GR_MAP_NEGATE, total), grad);
    gr_accumulate(node->inputs[0], work);
}

gr_tensor *gr_log_softmax(gr_tensor *x, int axis) {
    gr_call call = GR_CALL(x);
    if (!gr_enter_real(&call))
        return NULL;
    if (!gr_check_axis(call.context, &axis, x->view.shape.rank))
        return gr_leave(&call, NULL);
    unsigned axes = 1U << axis;
    gr_tensor *y = gr_below_maximum(gr_widen(x), axes);
    gr_tensor *total = gr_reduce(GR_REDUCE_SUM, gr_map(GR_MAP_EXP, y), axes);
    gr_map_into(y, GR_MAP_SUB, y, gr_map(GR_MAP_LOG, total));
    return gr_record(&call, y, (gr_derivative){log_softmax_backward, .saved = {y}, .axes = axes});
}
