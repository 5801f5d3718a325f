// Issuing reductions.
#include "tensor/compute.h"

gr_tensor *gr_reduce_into(gr_tensor *out, gr_reduce_op op, gr_tensor *x) {
    x = gr_stored_as(x, GR_F32); // a sum of narrow terms is not narrow
    if (!out || gr_count(x) == 0)
        return gr_fill(out, 0);
    return gr_run(out, &(gr_instruction){
                           .kind = GR_REDUCE,
                           .reduce = op,
                           .out = gr_stored_view(out),
                           .in = {gr_stored_view(x)},
                           .inputs = 1,
                       });
}

gr_tensor *gr_reduce(gr_reduce_op op, gr_tensor *x, unsigned axes) {
    if (!x)
        return NULL;
    gr_shape shape = x->view.shape;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (!(axes >> axis & 1))
            continue;
        if (op == GR_REDUCE_MAX && shape.sizes[axis] == 0)
            return gr_refuse(x->context, "axis %d is empty, so it has no maximum", axis);
        shape.sizes[axis] = 1;
    }
    return gr_reduce_into(gr_empty(x->context, x->view.dtype, shape), op, x);
}

gr_tensor *gr_sum_to_shape(gr_tensor *x, gr_shape shape) {
    if (!x || gr_same_shape(&x->view.shape, &shape))
        return x;
    int added = x->view.shape.rank - shape.rank;
    unsigned axes = 0;
    for (int axis = 0; axis < x->view.shape.rank; axis++) {
        int64_t size = axis < added ? 1 : shape.sizes[axis - added];
        if (size != x->view.shape.sizes[axis])
            axes |= 1U << axis;
    }
    return gr_view_reshape(axes ? gr_reduce(GR_REDUCE_SUM, x, axes) : x, shape);
}
