// Comparisons, selection by a mask, and dropout's random mask.
#include "autograd/tape.h"
#include "ops/formula.h"

#include <gradus/ops.h>

static gr_tensor *compare(gr_call call, gr_map_op op, gr_tensor *left, gr_tensor *right) {
    if (!gr_enter(&call))
        return NULL;
    gr_shape shape = left->view.shape;
    if (!gr_check_same_type(call.inputs[0], call.inputs[1]) ||
        !gr_join_shapes(call.context, &shape, &right->view.shape))
        return gr_leave(&call, NULL);
    return gr_leave(&call, gr_map_into(gr_empty(call.context, GR_U8, shape), op, left, right));
}

gr_tensor *gr_equal(gr_tensor *a, gr_tensor *b) {
    return compare(GR_CALL(a, b), GR_MAP_EQUAL, a, b);
}

gr_tensor *gr_not_equal(gr_tensor *a, gr_tensor *b) {
    gr_call call = GR_CALL(a, b);
    if (!gr_enter(&call))
        return NULL;
    return gr_leave(&call, gr_map_with(GR_MAP_EQUAL, gr_equal(a, b), 0));
}

gr_tensor *gr_less(gr_tensor *a, gr_tensor *b) {
    return compare(GR_CALL(a, b), GR_MAP_LESS, a, b);
}

gr_tensor *gr_less_equal(gr_tensor *a, gr_tensor *b) {
    return compare(GR_CALL(a, b), GR_MAP_LESS_EQUAL, a, b);
}

gr_tensor *gr_greater(gr_tensor *a, gr_tensor *b) {
    return compare(GR_CALL(a, b), GR_MAP_LESS, b, a);
}

gr_tensor *gr_greater_equal(gr_tensor *a, gr_tensor *b) {
    return compare(GR_CALL(a, b), GR_MAP_LESS_EQUAL, b, a);
}

// A select, not a product with the mask: a NaN in the gradient must not reach the side not taken.
static void where_backward(const gr_node *node, gr_tensor *grad) {
    gr_tensor *takes_b = gr_saved(node, 0), *zero = gr_constant(grad, 0);
    if (node->inputs[1])
        gr_accumulate(node->inputs[1], gr_map(GR_MAP_SELECT, takes_b, zero, grad));
    if (node->inputs[2])
        gr_accumulate(node->inputs[2], gr_map(GR_MAP_SELECT, takes_b, grad, zero));
}

gr_tensor *gr_where(gr_tensor *mask, gr_tensor *a, gr_tensor *b) {
    gr_call call = GR_CALL(mask, a, b);
    if (!gr_enter(&call))
        return NULL;
    // A map's inputs share one type, and a plain cast could turn a small mask value into 0.
    gr_tensor *takes_b = gr_map_into(gr_empty(call.context, a->view.dtype, mask->view.shape),
                                     GR_MAP_EQUAL, mask, gr_constant(mask, 0));
    return gr_record_as_is(&call, gr_map(GR_MAP_SELECT, takes_b, b, a),
                           (gr_derivative){where_backward, .saved = {takes_b}});
}

static gr_tensor *drop(gr_tensor *x, gr_tensor *kept, double factor) {
    gr_tensor *y = gr_map_with(GR_MAP_MUL, kept, factor);
    return gr_map_into(y, GR_MAP_MUL, x, y);
}

static void dropout_backward(const gr_node *node, gr_tensor *grad) {
    gr_accumulate(node->inputs[0], drop(grad, gr_saved(node, 0), node->derivative.factor));
}

gr_tensor *gr_dropout(gr_tensor *x, double rate) {
    gr_call call = GR_CALL(x);
    if (!gr_enter_real(&call))
        return NULL;
    if (!(rate >= 0 && rate <= 1))
        return gr_leave(&call,
                        gr_refuse(call.context, "the rate must be from 0 to 1, not %g", rate));
    if (rate == 0)
        return gr_leave(&call, gr_reshape(x, x->view.shape));

    gr_tensor *draws = gr_uniform(call.context, GR_F32, x->view.shape, 0, 1);
    gr_tensor *kept = gr_empty_stored(x, gr_stored_type(x), x->view.shape);
    gr_map_into(kept, GR_MAP_LESS_EQUAL, gr_constant(draws, rate), draws);
    double factor = rate < 1 ? 1 / (1 - rate) : 1;
    return gr_record_stored(&call, drop(gr_widen(x), gr_widen(kept), factor), gr_stored_type(x),
                            (gr_derivative){dropout_backward, .saved = {kept}, .factor = factor});
}
