// Formulas that several operations share.
#include "ops/formula.h"

gr_tensor *gr_affine_map(gr_tensor *x, double factor, double term) {
    return mul_add(x, gr_constant(x, factor), gr_constant(x, term));
}

gr_tensor *gr_map_with(gr_map_op op, gr_tensor *x, double value) {
    return gr_map(op, x, gr_constant(x, value));
}

// Far to the left the exponential overflows, and 1/∞ is the 0 that is wanted.
gr_tensor *gr_logistic(gr_tensor *x) {
    gr_tensor *y = gr_map(GR_MAP_NEGATE, x), *one = gr_constant(x, 1);
    gr_map_into(y, GR_MAP_EXP, y);
    gr_map_into(y, GR_MAP_ADD, y, one);
    return gr_map_into(y, GR_MAP_DIV, one, y);
}

gr_tensor *gr_below_maximum(gr_tensor *x, unsigned axes) {
    return gr_count(x) == 0 ? gr_empty_like(x) : sub(x, gr_reduce(GR_REDUCE_MAX, x, axes));
}
