// The bytes that a view really covers.
#include "gpu/effort.h"

#include "backend/element.h"

size_t gr_gpu_bytes_of(gr_dtype dtype, gr_weight_format format, int64_t elements) {
    return format == GR_WEIGHTS_PLAIN ? (size_t)elements * gr_element_size(dtype)
                                      : gr_weight_bytes(format, elements);
}

double gr_gpu_view_bytes(const gr_view *view) {
    if (!view || !view->buffer)
        return 0;
    int64_t count = 1, last = 0;
    for (int axis = 0; axis < view->shape.rank; axis++) {
        count *= view->strides[axis] ? view->shape.sizes[axis] : 1;
        last += (view->shape.sizes[axis] - 1) * view->strides[axis];
    }
    // Windows that overlap have more elements than their span.
    return (double)gr_gpu_bytes_of(view->dtype, view->format, count <= last ? count : last + 1);
}
