// Comparing accesses.
#include "passes/access.h"

#include "backend/element.h"

static void add_axis(gr_access *access, int64_t size, int64_t stride) {
    if (size == 1)
        return;
    int last = access->rank - 1;
    if (last >= 0 && access->strides[last] == size * stride)
        access->sizes[last] *= size;
    else
        access->sizes[last = access->rank++] = size;
    access->strides[last] = stride;
    access->count *= size;
    access->last += (size - 1) * stride;
}

gr_access gr_access_of(const gr_view *view, int array) {
    gr_access access = {array,      view->dtype,          .offset = view->offset,
                        .count = 1, .last = view->offset, .format = view->format};
    for (int axis = 0; axis < view->shape.rank; axis++)
        add_axis(&access, view->shape.sizes[axis], array == GR_NONE ? 0 : view->strides[axis]);
    return access;
}

gr_access gr_stretched(const gr_access *access, int64_t count) {
    gr_access longer = *access;
    add_axis(&longer, count / access->count, 0);
    return longer;
}

static bool same(const gr_access *a, const gr_access *b) {
    bool equal = a->array == b->array && a->dtype == b->dtype && a->offset == b->offset &&
                 a->rank == b->rank;
    for (int axis = 0; equal && axis < a->rank; axis++)
        equal = a->sizes[axis] == b->sizes[axis] && a->strides[axis] == b->strides[axis];
    return equal;
}

bool gr_in_step(const gr_access *a, const gr_access *b, int64_t count) {
    if (a->count == b->count)
        return same(a, b);
    gr_access first = gr_stretched(a, count), second = gr_stretched(b, count);
    return same(&first, &second);
}

static int64_t first_byte(const gr_access *access) {
    return access->offset * (int64_t)gr_element_size(access->dtype);
}

static int64_t end_byte(const gr_access *access) {
    return (access->last + 1) * (int64_t)gr_element_size(access->dtype);
}

bool gr_may_overlap(const gr_access *a, const gr_access *b) {
    return first_byte(a) < end_byte(b) && first_byte(b) < end_byte(a);
}

// No two places of a write share an element, so one with as many places as it spans fills the span.
bool gr_covers(const gr_access *write, const gr_access *other) {
    bool solid = write->count == write->last - write->offset + 1;
    return same(write, other) ||
           (solid && first_byte(write) <= first_byte(other) && end_byte(other) <= end_byte(write));
}

int64_t gr_traffic_of(const gr_access *access) {
    int64_t span = access->last - access->offset + 1;
    int64_t count = span < access->count ? span : access->count;
    return access->format == GR_WEIGHTS_PLAIN ? count * (int64_t)gr_element_size(access->dtype)
                                              : (int64_t)gr_weight_bytes(access->format, count);
}

bool gr_is_contiguous(const gr_access *access) {
    return access->rank == 0 || (access->rank == 1 && access->strides[0] == 1);
}

int64_t gr_row_stride(const gr_access *access, int64_t columns) {
    if (gr_is_contiguous(access))
        return columns;
    return access->rank == 2 && access->sizes[1] == columns && access->strides[1] == 1
               ? access->strides[0]
               : 0;
}

bool gr_repeats(const gr_access *access) {
    for (int axis = 0; axis < access->rank; axis++)
        if (access->strides[axis] == 0)
            return true;
    return false;
}
