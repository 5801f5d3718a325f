// Formatted tensors: those whose type is f32, but whose storage holds blocks of a weight format.
//
// Shapes, strides and offsets count the elements that the blocks stand for, so every view works as
// it does on any tensor. A product and a gather hand a back end the blocks, where the view is one
// that backend/weight_format.h allows. Everything else takes gr_decoded first.
#pragma once

#include "tensor/external.h"

static inline bool gr_is_formatted(const gr_tensor *x) {
    return x && x->storage && x->storage->format != GR_WEIGHTS_PLAIN;
}

// Refuses a shape whose rows are not whole blocks.
bool gr_check_blocks(gr_context *context, gr_weight_format format, const gr_shape *shape);

// Dense and read-only, in any format, the plain one included. gr_put_weights then fills in its
// bytes, before anything reads it.
gr_tensor *gr_empty_weights(gr_context *context, gr_weight_format format, gr_shape shape);
bool gr_put_weights(gr_tensor *weights, size_t offset, const void *bytes, size_t count);

// The same on host memory that never changes, for a back end that has `wrap_constant`. That becomes
// one more holder of `external`.
gr_tensor *gr_wrap_weights(gr_context *context, gr_weight_format format, gr_shape shape,
                           const void *memory, gr_external_storage *external);

// Whether the view has a format, and each of its rows is a run of whole blocks.
bool gr_rows_are_blocks(const gr_view *view);

// Whether it is also a matrix whose rows follow one another, as a back end needs it.
bool gr_is_matrix_of_blocks(const gr_view *view);

// `x` itself unless it is formatted. Otherwise its values, in a temporary that is only to be read.
gr_tensor *gr_decoded(gr_tensor *x);
