// Making formatted tensors, and decoding any view of one.
#include "tensor/formatted.h"

#include "tensor/compute.h"

#include <inttypes.h>

static int64_t row_length(const gr_shape *shape) {
    return shape->rank > 0 ? shape->sizes[shape->rank - 1] : 1;
}

bool gr_check_blocks(gr_context *context, gr_weight_format format, const gr_shape *shape) {
    gr_weight_layout layout = gr_layout_of_weights(format);
    return row_length(shape) % layout.block_elements == 0 ||
           gr_fail(&context->error, GR_INVALID,
                   "a row of %" PRId64 " does not fill blocks of %d, as %s must", row_length(shape),
                   layout.block_elements, layout.name);
}

static gr_tensor *unbacked_weights(gr_context *context, gr_weight_format format, gr_shape shape) {
    if (!gr_check_shape(context, &shape) || !gr_check_blocks(context, format, &shape))
        return NULL;
    gr_view view = gr_dense_view(GR_F32, shape);
    gr_tensor *weights = gr_unbacked(context, &view);
    if (weights) {
        gr_storage *storage = weights->storage;
        storage->format = format;
        storage->formatted_row = row_length(&shape);
        storage->bytes = gr_weight_bytes(format, gr_count(weights));
        storage->read_only = "it is kept as it was stored or quantized";
    }
    return weights;
}

// A formatted view names no buffer, so that code which takes it for f32 fails at once.
static gr_tensor *give_buffer(gr_tensor *weights, gr_buffer *buffer) {
    weights->storage->buffer = buffer;
    weights->view.buffer = gr_is_formatted(weights) ? NULL : buffer;
    return buffer ? weights : NULL;
}

gr_tensor *gr_empty_weights(gr_context *context, gr_weight_format format, gr_shape shape) {
    gr_tensor *weights = unbacked_weights(context, format, shape);
    if (gr_count(weights) == 0)
        return weights;
    gr_backend *backend = context->backend;
    return give_buffer(weights,
                       backend->ops->allocate(backend, weights->storage->bytes, &context->error));
}

bool gr_put_weights(gr_tensor *weights, size_t offset, const void *bytes, size_t count) {
    gr_backend *backend = weights->context->backend;
    return backend->ops->upload(backend, weights->storage->buffer, offset, bytes, count,
                                &weights->context->error);
}

static void release_external(void *external) {
    gr_release_external(external);
}

gr_tensor *gr_wrap_weights(gr_context *context, gr_weight_format format, gr_shape shape,
                           const void *memory, gr_external_storage *external) {
    gr_tensor *weights = unbacked_weights(context, format, shape);
    if (gr_count(weights) == 0)
        return weights;
    gr_backend *backend = context->backend;
    gr_constant_memory constant = {memory, weights->storage->bytes, release_external, external};
    gr_buffer *buffer = backend->ops->wrap_constant(backend, constant, &context->error);
    if (buffer)
        weights->storage->constant_memory = gr_hold_external(external);
    return give_buffer(weights, buffer);
}

bool gr_rows_are_blocks(const gr_view *view) {
    int last = view->shape.rank - 1, block = gr_layout_of_weights(view->format).block_elements;
    bool whole = view->format != GR_WEIGHTS_PLAIN && last >= 0 && view->strides[last] == 1 &&
                 view->shape.sizes[last] % block == 0 && view->offset % block == 0;
    for (int axis = 0; axis < last; axis++)
        whole = whole && view->strides[axis] % block == 0;
    return whole;
}

bool gr_is_matrix_of_blocks(const gr_view *view) {
    return gr_rows_are_blocks(view) && view->shape.rank == 2 &&
           view->strides[0] >= view->shape.sizes[1];
}

// ---- Decoding. The storage is a table of rows, and a gather of rows decodes them.

// The smallest rectangle of whole blocks in that table that holds all of a view.
typedef struct rectangle {
    int64_t top, left, rows, columns;
} rectangle;

static rectangle rectangle_around(const gr_view *view, int64_t row) {
    int64_t top = view->offset / row, left = view->offset % row, bottom = top, right = left;
    for (int axis = 0; axis < view->shape.rank; axis++) {
        bottom += (view->shape.sizes[axis] - 1) * (view->strides[axis] / row);
        right += (view->shape.sizes[axis] - 1) * (view->strides[axis] % row);
    }
    if (right >= row) // after a reshape, a view may run on from one row into the next
        return (rectangle){top, 0, bottom + right / row - top + 1, row};
    int block = gr_layout_of_weights(view->format).block_elements;
    left -= left % block;
    return (rectangle){top, left, bottom - top + 1, gr_divide_up(right + 1, block) * block - left};
}

static gr_tensor *decode_rectangle(gr_tensor *x, rectangle part, int64_t row) {
    gr_tensor *table = gr_alias(x);
    if (!table)
        return NULL;
    table->view = (gr_view){.dtype = GR_F32,
                            .shape = GR_SHAPE(part.rows, part.columns),
                            .strides = {row, 1},
                            .offset = part.top * row + part.left};
    gr_tensor *each_row = gr_empty(x->context, GR_I64, GR_SHAPE(part.rows, 1));
    return gr_take(table, 0, gr_map_into(each_row, GR_MAP_INDEX, NULL), GR_INDEX_OF_ROW);
}

gr_tensor *gr_decoded(gr_tensor *x) {
    if (!gr_is_formatted(x))
        return x;
    if (gr_count(x) == 0)
        return gr_empty_like(x);
    gr_view view = gr_stored_view(x);
    int64_t row = x->storage->formatted_row;
    rectangle part = rectangle_around(&view, row);
    gr_tensor *y = decode_rectangle(x, part, row);
    if (!y)
        return NULL;
    y->view.shape = view.shape;
    y->view.offset = view.offset % row - part.left;
    for (int axis = 0; axis < view.shape.rank; axis++)
        y->view.strides[axis] = view.strides[axis] / row * part.columns + view.strides[axis] % row;
    return y;
}
