// Storing f32 tensors in half precision, and taking them back.
#include "tensor/compute.h"

// Matrix units read rows in units of 16 bytes, and best in whole cache lines. A vocabulary of
// 50,257 would leave seven rows in eight unaligned. Short rows would grow by too much.
enum { ALIGNED_ROW = 8, CACHE_LINE = 64, SHORTEST_PADDED_ROW = 256 };

gr_dtype gr_type_at_precision(const gr_tensor *x, gr_precision precision) {
    if (gr_dtype_of(x) != GR_F32)
        return gr_dtype_of(x);
    return precision == GR_PRECISION_BF16  ? GR_BF16
           : precision == GR_PRECISION_F16 ? GR_F16
                                           : GR_F32;
}

gr_dtype gr_activation_type(const gr_tensor *x) {
    return x ? gr_type_at_precision(x, x->context->precision) : GR_F32;
}

static gr_tensor *empty_dense(const gr_tensor *like, gr_dtype stored, gr_shape shape) {
    gr_tensor *x = gr_empty(like->context, stored, shape);
    if (x && stored != like->view.dtype) {
        x->view.dtype = like->view.dtype;
        x->view.buffer = NULL;
        x->storage->is_narrow = true;
    }
    return x;
}

static int64_t padded(int64_t length) {
    return gr_divide_up(length, CACHE_LINE) * CACHE_LINE;
}

gr_tensor *gr_empty_stored(const gr_tensor *like, gr_dtype stored, gr_shape shape) {
    if (!like)
        return NULL;
    if (like->view.dtype != GR_F32 || stored == GR_F32)
        return gr_empty(like->context, like->view.dtype, shape);
    int last = shape.rank - 1;
    int64_t length = last > 0 ? shape.sizes[last] : 0;
    if (length < SHORTEST_PADDED_ROW || length % ALIGNED_ROW == 0)
        return empty_dense(like, stored, shape);

    shape.sizes[last] = padded(length);
    gr_tensor *x = empty_dense(like, stored, shape);
    if (x)
        x->storage->padded_row = x->view.shape.sizes[last] = length;
    return x;
}

gr_tensor *gr_stored_as(gr_tensor *x, gr_dtype stored) {
    if (gr_is_formatted(x))
        x = gr_decoded(x);
    if (!x || x->view.dtype != GR_F32 || gr_stored_type(x) == stored)
        return x;
    if (x->storage && x->storage->is_weight && x->storage->buffer)
        return gr_cast_of_weight(x, stored);
    return gr_map_into(gr_empty_stored(x, stored, x->view.shape), GR_MAP_COPY, x);
}

gr_tensor *gr_dense_copy(gr_tensor *x) {
    return x ? gr_map_into(empty_dense(x, gr_stored_type(x), x->view.shape), GR_MAP_COPY, x) : NULL;
}

// All the elements of a storage, without the padding, which was never written.
static gr_tensor *without_padding(gr_tensor *whole, int64_t row) {
    if (row == 0)
        return whole;
    gr_tensor *rows = gr_view_reshape(whole, GR_SHAPE(gr_count(whole) / padded(row), padded(row)));
    return gr_view_slice(rows, 1, 0, row, 1);
}

bool gr_widen_storage(gr_storage *storage) {
    if (storage && storage->format != GR_WEIGHTS_PLAIN)
        return gr_fail(&storage->context->error, GR_INVALID,
                       "a tensor that is kept as %s cannot be written, trained or shared; use a "
                       "gr_copy of it",
                       gr_layout_of_weights(storage->format).name);
    if (!storage || !storage->is_narrow)
        return true;
    gr_scope scope = gr_scope_begin(storage->context);
    gr_tensor *narrow = gr_whole_storage(storage), *wide = gr_empty_like(narrow);
    gr_map_into(without_padding(wide, storage->padded_row), GR_MAP_COPY,
                without_padding(narrow, storage->padded_row));
    // Flushed, so that the values are not lost if later work runs out of memory.
    bool copied = wide && gr_flush(storage->context);
    if (copied) { // the scope's end then frees the narrow buffer
        gr_buffer *narrow_buffer = storage->buffer;
        storage->buffer = wide->storage->buffer;
        storage->bytes = wide->storage->bytes;
        storage->dtype = GR_F32;
        storage->is_narrow = false;
        wide->storage->buffer = narrow_buffer;
    }
    gr_scope_end(scope);
    return copied;
}
