// From tensors to instructions. These functions broadcast, deal with empty and overlapping
// operands, and so make good all that backend/instruction.h promises a back end.
// Those that end in _into write to `out` and return it.
#pragma once

#include "tensor/narrow.h"

// gr_map(GR_MAP_ADD, a, b): as many operands as the op takes.
#define gr_map(op, ...) gr_map_operands(op, (gr_tensor *[GR_MAX_INPUTS]){__VA_ARGS__})
#define gr_map_into(out, op, ...) \
    gr_map_operands_into(out, op, (gr_tensor *[GR_MAX_INPUTS]){__VA_ARGS__})

gr_tensor *gr_map_operands(gr_map_op op, gr_tensor *const *operands);
gr_tensor *gr_map_operands_into(gr_tensor *out, gr_map_op op, gr_tensor *const *operands);

gr_tensor *gr_fill(gr_tensor *out, double value);

// `x` itself if it has that type already, otherwise a converted copy.
gr_tensor *gr_convert(gr_tensor *x, gr_dtype dtype);

// `x` stored in at least f32. An op of several steps starts with this, so that it rounds only once.
gr_tensor *gr_widen(gr_tensor *x);

// Reduces the axes whose bits are set in `axes`, which stay with size 1.
gr_tensor *gr_reduce(gr_reduce_op op, gr_tensor *x, unsigned axes);
// Those on which `out`, which has x's rank and shares no storage with it, has size 1.
gr_tensor *gr_reduce_into(gr_tensor *out, gr_reduce_op op, gr_tensor *x);

// Sums away the axes along which `shape` would be broadcast to reach x's.
gr_tensor *gr_sum_to_shape(gr_tensor *x, gr_shape shape);

// The shape of a · b, for operands of two axes or more.
bool gr_product_shape(const gr_tensor *a, const gr_tensor *b, gr_shape *shape);
gr_tensor *gr_product(gr_tensor *a, gr_tensor *b, gr_precision precision);
// out = a · b + beta · out. `out` shares no storage with the operands. For f16 and bf16, operands
// that are not stored so are cast first. `precision` does not apply where `b` stays formatted.
gr_tensor *gr_product_into(gr_tensor *out, gr_tensor *a, gr_tensor *b, double beta,
                           gr_precision precision);

// What an index stands for, so that a bad one can be named after the device has found it.
typedef enum gr_index_use {
    GR_INDEX_OF_LABEL = 1,
    GR_INDEX_OF_ELEMENT,
    GR_INDEX_OF_ROW,
    GR_INDEX_OF_SPOILED_GRADIENT // see gr_fault_if_spoiled
} gr_index_use;

// `indices` has the rank of `table`, and is broadcast to its shape on every axis but `axis`.
gr_tensor *gr_take(gr_tensor *table, int axis, gr_tensor *indices, gr_index_use use);
// The reverse: adds `terms` to the elements that gr_take would read. They share no storage.
gr_tensor *gr_scatter_into(gr_tensor *table, int axis, gr_tensor *indices, gr_tensor *terms,
                           gr_index_use use);

// Raises the flag of a bad index if the scalar `spoiled` is not 0, to say that a gradient is not
// finite.
void gr_fault_if_spoiled(gr_tensor *spoiled);

// 1 while that flag is down and 0 after, computed on the device.
gr_tensor *gr_no_fault_yet(gr_context *context, gr_dtype dtype);

// Reads the device's flag, and turns it into the context's failure.
void gr_report_index_fault(gr_context *context);

// An operation that a back end may run as one compound instruction.
typedef struct gr_compound_op {
    const char *name; // by which a back end knows it: at most 23 characters
    int inputs, outputs, attributes;
    // The same work in primitives. It runs where the back end declines, and is the oracle of one
    // that accepts. No input shares storage with an output.
    void (*definition)(gr_tensor *const *out, gr_tensor *const *in, const double *attributes);
} gr_compound_op;

// Fills the outputs, whose shapes and types the caller has checked. Those may be parts of one
// tensor, but share no element.
bool gr_compound_into(gr_tensor *const *out, const gr_compound_op *op, gr_tensor *const *in,
                      const double *attributes);

// Refuses an output, with at least one element, in which several elements are one address.
bool gr_check_output(const gr_tensor *out);

// Hands a finished instruction to the back end, and notes that `out` was written.
gr_tensor *gr_run(gr_tensor *out, const gr_instruction *instruction);

// Between these two, instructions wait in a list. The commit runs them all, or none if the context
// has failed or memory is short. They must be ones that need no scratch memory, as maps are, and
// their tensors must live until then. That goes for a compound one and for its definition too.
void gr_begin_transaction(gr_context *context);
bool gr_add_to_transaction(gr_context *context, const gr_instruction *instruction);
bool gr_commit_transaction(gr_context *context);
