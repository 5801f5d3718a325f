// Checking, comparing and broadcasting shapes.
#include "tensor/core.h"

#include <inttypes.h>

// Small enough that a count of bytes, or of elements times any stride in use, fits in an int64_t.
static const int64_t most_elements = INT64_C(1) << 56;

gr_shape gr_shape_of(const gr_tensor *tensor) {
    return tensor ? tensor->view.shape : GR_SCALAR;
}

gr_dtype gr_dtype_of(const gr_tensor *tensor) {
    return tensor ? tensor->view.dtype : GR_F32;
}

int64_t gr_count(const gr_tensor *tensor) {
    return tensor ? gr_shape_count(&tensor->view.shape) : 0;
}

gr_shape_text gr_describe_shape(gr_shape shape) {
    gr_shape_text result = {"["};
    size_t used = 1;
    for (int axis = 0; axis < shape.rank && axis < GR_MAX_RANK; axis++)
        used += (size_t)snprintf(result.text + used, sizeof result.text - used, "%s%" PRId64,
                                 axis ? ", " : "", shape.sizes[axis]);
    result.text[used] = ']';
    return result;
}

bool gr_same_shape(const gr_shape *a, const gr_shape *b) {
    bool same = a->rank == b->rank;
    for (int axis = 0; same && axis < a->rank; axis++)
        same = a->sizes[axis] == b->sizes[axis];
    return same;
}

bool gr_check_shape(gr_context *context, const gr_shape *shape) {
    if (shape->rank < 0 || shape->rank > GR_MAX_RANK)
        return gr_fail(&context->error, GR_INVALID, "a tensor has 0 to %d axes, not %d",
                       GR_MAX_RANK, shape->rank);
    int64_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t size = shape->sizes[axis];
        if (size < 0)
            return gr_fail(&context->error, GR_INVALID, "shape %s has a negative size",
                           gr_describe_shape(*shape).text);
        if (size > 0 && (__builtin_mul_overflow(count, size, &count) || count > most_elements))
            return gr_fail(&context->error, GR_INVALID,
                           "shape %s has too many elements; the limit is 2^56",
                           gr_describe_shape(*shape).text);
    }
    return true;
}

bool gr_check_dtype(gr_context *context, gr_dtype dtype) {
    if ((unsigned)dtype >= GR_DTYPE_COUNT)
        return gr_fail(&context->error, GR_INVALID, "%d is not an element type", (int)dtype);
    if (dtype == GR_F64 && !context->backend->has_f64)
        return gr_fail(&context->error, GR_UNSUPPORTED, "%s has no f64; use f32, or the cpu device",
                       context->backend->name);
    return true;
}

bool gr_check_real(const gr_tensor *tensor) {
    return gr_is_real(tensor->view.dtype) ||
           gr_fail(&tensor->context->error, GR_INVALID,
                   "it needs real numbers; convert them with gr_cast");
}

bool gr_check_same_type(const gr_tensor *a, const gr_tensor *b) {
    if (!a || !b)
        return false;
    return a->view.dtype == b->view.dtype ||
           gr_fail(&a->context->error, GR_INVALID,
                   "the types %s and %s differ; convert one with gr_cast",
                   gr_element_name(a->view.dtype), gr_element_name(b->view.dtype));
}

bool gr_check_axis(gr_context *context, int *axis, int rank) {
    if (*axis < -rank || *axis >= rank)
        return gr_fail(&context->error, GR_INVALID, "axis %d is out of range for %d %s", *axis,
                       rank, rank == 1 ? "axis" : "axes");
    if (*axis < 0)
        *axis += rank;
    return true;
}

// The size of the axis `back` places from the end. Missing leading axes count as 1.
static int64_t size_from_end(const gr_shape *shape, int back) {
    return back <= shape->rank ? shape->sizes[shape->rank - back] : 1;
}

bool gr_join_shapes(gr_context *context, gr_shape *shape, const gr_shape *other) {
    gr_shape joined = {.rank = shape->rank > other->rank ? shape->rank : other->rank};
    for (int back = 1; back <= joined.rank; back++) {
        int64_t a = size_from_end(shape, back), b = size_from_end(other, back);
        if (a != b && a != 1 && b != 1)
            return gr_fail(&context->error, GR_INVALID,
                           "shapes %s and %s do not broadcast: %" PRId64 " meets %" PRId64,
                           gr_describe_shape(*shape).text, gr_describe_shape(*other).text, a, b);
        joined.sizes[joined.rank - back] = a == 1 ? b : a;
    }
    *shape = joined;
    return true;
}
