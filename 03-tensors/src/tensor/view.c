// Views: each of these changes the shape, the strides or the offset, and moves no element.
#include "tensor/compute.h"

gr_tensor *gr_view_slice(gr_tensor *x, int axis, int64_t start, int64_t count, int64_t step) {
    gr_tensor *y = gr_alias(x);
    if (!y)
        return NULL;
    y->view.offset += start * y->view.strides[axis];
    y->view.strides[axis] *= count > 1 ? step : 1;
    y->view.shape.sizes[axis] = count;
    return y;
}

gr_tensor *gr_view_element(gr_tensor *vector, int64_t index) {
    gr_tensor *y = gr_alias(vector);
    if (y) {
        y->view.offset += index * y->view.strides[0];
        y->view.shape = GR_SCALAR;
    }
    return y;
}

gr_tensor *gr_view_permute(gr_tensor *x, gr_shape order) {
    gr_tensor *y = gr_alias(x);
    for (int axis = 0; y && axis < order.rank; axis++) {
        y->view.shape.sizes[axis] = x->view.shape.sizes[order.sizes[axis]];
        y->view.strides[axis] = x->view.strides[order.sizes[axis]];
    }
    return y;
}

gr_tensor *gr_view_transpose(gr_tensor *x) {
    gr_shape order = gr_shape_of(x);
    for (int axis = 0; axis < order.rank; axis++)
        order.sizes[axis] = axis < order.rank - 2 ? axis : 2 * order.rank - 3 - axis;
    return gr_view_permute(x, order);
}

bool gr_stretch_view(gr_context *context, gr_view *view, const gr_shape *shape) {
    int added = shape->rank - view->shape.rank;
    bool fits = added >= 0;
    for (int axis = shape->rank - 1; fits && axis >= 0; axis--) {
        int64_t size = axis < added ? 1 : view->shape.sizes[axis - added];
        fits = size == 1 || size == shape->sizes[axis];
        view->strides[axis] = size == 1 ? 0 : view->strides[axis - added];
    }
    if (!fits)
        return gr_fail(&context->error, GR_INVALID, "shape %s does not broadcast to %s",
                       gr_describe_shape(view->shape).text, gr_describe_shape(*shape).text);
    view->shape = *shape;
    return true;
}

gr_tensor *gr_view_broadcast(gr_tensor *x, gr_shape shape) {
    gr_tensor *y = gr_alias(x);
    if (!y || !gr_check_shape(y->context, &shape) || !gr_stretch_view(y->context, &y->view, &shape))
        return NULL;
    return y;
}

// Finds strides that walk the view's elements as `shape`, if there are any. From the last axis
// back, the old axes are joined into evenly spaced runs, and the new axes are cut out of them.
static bool find_strides(const gr_view *view, const gr_shape *shape, int64_t *strides) {
    int old = view->shape.rank;
    int64_t run = 1, stride = 1; // the elements left in this run, and the distance between them
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        int64_t size = shape->sizes[axis];
        while (run % size != 0) {
            old--;
            if (run == 1)
                stride = view->strides[old];
            else if (view->shape.sizes[old] != 1 && view->strides[old] != run * stride)
                return false;
            run *= view->shape.sizes[old];
        }
        strides[axis] = stride;
        stride *= size;
        run /= size;
    }
    return true;
}

gr_tensor *gr_view_reshape(gr_tensor *x, gr_shape shape) {
    if (!x || !gr_check_shape(x->context, &shape))
        return NULL;
    if (gr_shape_count(&shape) != gr_count(x))
        return gr_refuse(x->context, "shape %s does not hold the same number of elements as %s",
                         gr_describe_shape(shape).text, gr_describe_shape(x->view.shape).text);
    gr_tensor *y = gr_alias(x);
    if (y && gr_count(x) > 0 && !find_strides(&x->view, &shape, y->view.strides))
        return gr_view_reshape(gr_dense_copy(x), shape);
    if (y)
        y->view.shape = shape;
    return y;
}
