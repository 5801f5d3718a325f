// Checking a foreign layout, and choosing between sharing and copying.
#include "exchange/foreign.h"

#include "base/alloc.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const int64_t widest_span = INT64_C(1) << 56; // as for the elements of a shape

// Like the digits of a number, each axis must step over all that the finer ones reach together.
bool gr_may_self_overlap(const gr_shape *shape, const int64_t *strides) {
    if (gr_shape_count(shape) == 0)
        return false;
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t reach = 0;
        for (int finer = 0; finer < shape->rank; finer++)
            if (finer != axis && llabs(strides[finer]) <= llabs(strides[axis]))
                reach += (shape->sizes[finer] - 1) * llabs(strides[finer]);
        if (shape->sizes[axis] > 1 && llabs(strides[axis]) <= reach)
            return true;
    }
    return false;
}

// Fills in the strides, and measures in elements from the lowest address to past the highest.
static bool lay_out(const gr_foreign *array, gr_view *view, int64_t *span, gr_error *error) {
    *view = (gr_view){.dtype = array->dtype, .shape = array->shape};
    *span = 1;
    for (int axis = view->shape.rank - 1; axis >= 0; axis--) {
        int64_t steps = view->shape.sizes[axis] - 1;
        // An axis of one element takes no step, and its owner may have put anything there.
        int64_t stride = array->dense || steps == 0 ? *span : array->strides[axis];
        int64_t limit = steps ? (widest_span - *span) / steps : widest_span;
        if (stride > limit || stride < -limit)
            return gr_fail(error, GR_INVALID, "the stride %" PRId64 " of axis %d is too large",
                           stride, axis);
        view->strides[axis] = stride;
        *span += steps * llabs(stride);
    }
    return true;
}

// Back ends are promised aligned elements and no negative stride.
static bool can_share(const gr_backend *backend, const gr_view *view, const char *first) {
    for (int axis = 0; axis < view->shape.rank; axis++)
        if (view->strides[axis] < 0)
            return false;
    return backend->ops->wrap && (uintptr_t)first % gr_element_size(view->dtype) == 0;
}

static gr_tensor *share(gr_context *context, const gr_view *view, char *first, int64_t span,
                        gr_external_storage *external) {
    gr_tensor *tensor = gr_unbacked(context, view);
    if (!tensor)
        return NULL;
    tensor->storage->bytes = (size_t)span * gr_element_size(view->dtype);
    if (!gr_import_storage(tensor->storage, first, external))
        return NULL;
    tensor->view.buffer = tensor->storage->buffer;
    return tensor;
}

static void *pack(const gr_view *view, const char *first) {
    size_t size = gr_element_size(view->dtype);
    char *packed = gr_alloc_aligned((size_t)gr_shape_count(&view->shape), size);
    int64_t position[GR_MAX_RANK] = {0};
    for (char *next = packed; next; next += size) {
        memcpy(next, first + gr_view_offset(view, position) * (int64_t)size, size);
        if (!gr_next_position(&view->shape, position))
            break;
    }
    return packed;
}

static gr_tensor *protect(gr_tensor *tensor, const char *read_only) {
    if (tensor)
        tensor->storage->read_only = read_only;
    return tensor;
}

gr_tensor *gr_import(gr_context *context, gr_foreign array, gr_external_storage *external) {
    if (!gr_check_dtype(context, array.dtype) || !gr_check_shape(context, &array.shape))
        return NULL;
    if (gr_shape_count(&array.shape) == 0)
        return protect(gr_empty(context, array.dtype, array.shape), array.read_only);
    if (!array.first)
        return gr_refuse(context, "the data is NULL, but shape %s has elements",
                         gr_describe_shape(array.shape).text);
    gr_view view;
    int64_t span;
    if (!lay_out(&array, &view, &span, &context->error))
        return NULL;

    // A copy is read-only too, so that a program does not depend on the device or on an address.
    if (!array.read_only && gr_may_self_overlap(&view.shape, view.strides))
        array.read_only = "its elements may overlap";
    if (can_share(context->backend, &view, array.first))
        return protect(share(context, &view, array.first, span, external), array.read_only);
    if (gr_is_dense(&view))
        return protect(gr_from(context, view.dtype, view.shape, array.first), array.read_only);
    return gr_adopt(context, view.dtype, view.shape, pack(&view, array.first), array.read_only);
}

gr_tensor *gr_adopt(gr_context *context, gr_dtype dtype, gr_shape shape, void *elements,
                    const char *read_only) {
    gr_external_storage *external = elements ? gr_create_external(gr_free, elements) : NULL;
    if (!external)
        return gr_out_of_memory(context);
    gr_foreign array = {elements, dtype, shape, .dense = true, .read_only = read_only};
    gr_tensor *tensor = gr_import(context, array, external);
    gr_release_external(external);
    return tensor;
}
