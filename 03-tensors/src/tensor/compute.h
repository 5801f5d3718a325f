// From tensors to instructions. These functions broadcast, deal with empty and overlapping
// operands, and so make good all that tensor/instruction.h promises a back end.
// Those that end in _into write to `out` and return it.
#pragma once

#include "tensor/core.h"

// gr_map(GR_MAP_ADD, a, b): as many operands as the op takes.
#define gr_map(op, ...) gr_map_operands(op, (gr_tensor *[GR_MAX_INPUTS]){__VA_ARGS__})
#define gr_map_into(out, op, ...) \
    gr_map_operands_into(out, op, (gr_tensor *[GR_MAX_INPUTS]){__VA_ARGS__})

gr_tensor *gr_map_operands(gr_map_op op, gr_tensor *const *operands);
gr_tensor *gr_map_operands_into(gr_tensor *out, gr_map_op op, gr_tensor *const *operands);

gr_tensor *gr_fill(gr_tensor *out, double value);

// `x` itself if it has that type already, otherwise a converted copy.
gr_tensor *gr_convert(gr_tensor *x, gr_dtype dtype);

// `x` in at least f32. An op of several steps starts with this, so that it rounds to f16 only once.
gr_tensor *gr_widen(gr_tensor *x);

// Reduces the axes whose bits are set in `axes`, which stay with size 1.
gr_tensor *gr_reduce(gr_reduce_op op, gr_tensor *x, unsigned axes);

// Sums away the axes along which `shape` would be broadcast to reach x's.
gr_tensor *gr_sum_to_shape(gr_tensor *x, gr_shape shape);

// The shape of a · b, for operands of two axes or more.
bool gr_product_shape(const gr_tensor *a, const gr_tensor *b, gr_shape *shape);
gr_tensor *gr_product(gr_tensor *a, gr_tensor *b, gr_precision precision);
// out = a · b + beta · out. `out` shares no storage with the operands.
gr_tensor *gr_product_into(gr_tensor *out, gr_tensor *a, gr_tensor *b, double beta,
                           gr_precision precision);

// What an index stands for, so that a bad one can be named after the device has found it.
typedef enum gr_index_use {
    GR_INDEX_OF_LABEL = 1,
    GR_INDEX_OF_ELEMENT,
    GR_INDEX_OF_ROW
} gr_index_use;

// `indices` has the rank of `table`, and is broadcast to its shape on every axis but `axis`.
gr_tensor *gr_take(gr_tensor *table, int axis, gr_tensor *indices, gr_index_use use);
// The reverse: adds `terms` to the elements that gr_take would read. They share no storage.
gr_tensor *gr_scatter_into(gr_tensor *table, int axis, gr_tensor *indices, gr_tensor *terms,
                           gr_index_use use);

// 1 while no index has been bad and 0 after, computed on the device.
gr_tensor *gr_indices_were_good(gr_context *context, gr_dtype dtype);

// Reads the device's flag, and turns it into the context's failure.
void gr_report_index_fault(gr_context *context);

// Hands a finished instruction to the back end, and notes that `out` was written.
gr_tensor *gr_run(gr_tensor *out, const gr_instruction *instruction);
