// Instructions. The five primitive kinds are all that a back end has to compute.
//
// An instruction is plain data. Its sender has checked it, so a back end may count on this:
//   - no view is empty or reaches outside its buffer, and a primitive's views have one rank;
//   - no two elements of the output share an address;
//   - an input shares no element with the output, except that a map's may be the very same view;
//   - addresses are aligned to the element, and no further.
#pragma once

#include "backend/map_ops.h"
#include "backend/weight_format.h"

#include <gradus/types.h>

#include <stdbool.h>

// Memory on a device. Only the back end that handed it out knows what is behind it.
typedef struct gr_buffer gr_buffer;

// Element (i, j, ...) is at offset + i·strides[0] + j·strides[1] + ..., counted in elements.
// A stride is never negative, and 0 repeats the same elements along that axis.
typedef struct gr_view {
    gr_buffer *buffer;
    gr_dtype dtype;
    gr_shape shape;
    int64_t strides[GR_MAX_RANK];
    int64_t offset;
    double constant;         // a map's input may have no buffer: then every element is this
    gr_weight_format format; // plain, but for a matmul's B and a gather's table
} gr_view;

typedef enum gr_instruction_kind {
    // out = op(in[0], in[1], in[2]), element by element, over one shape.
    // The inputs share one type, which sets the arithmetic: f64 for f64, f32 for the other reals,
    // and i64 for integers and for an op with no input. A constant is converted straight to that
    // arithmetic. The result is converted to the output's type, as backend/element.h says.
    GR_MAP,

    // out = the sum or the largest of in[0], over the axes where out's size is 1. The output has
    // the input's type. Sums run in at least f32 (integers in i64), and their error does not grow
    // with their length as a single running total's would. A NaN wins the maximum.
    GR_REDUCE,

    // out = alpha · in[0] · in[1] + beta · out, for [..., m, k] · [..., k, n] → [..., m, n], where
    // the leading sizes are equal. The inputs share one real type. If it is f64, so is the output;
    // otherwise the output is f32, f16 or bf16, the sums are in f32, and f32 inputs are first
    // rounded to `precision`. With beta = 0, out is not read. Alpha is never 0.
    GR_MATMUL,

    // out[p] = in[0][p, with its coordinate on `axis` replaced by in[1][p]].
    // in[1] is i32 or i64 and has out's shape. in[0] has out's type and, but for `axis`, its shape.
    GR_GATHER,

    // out[p, with its coordinate on `axis` replaced by in[1][p]] += in[0][p], the reverse of
    // gather, for real types. Each output element takes its terms in rising order along `axis`.
    GR_SCATTER_ADD,

    // Not a primitive: see gr_compound. `out` and `in` are unused. A back end gets only those that
    // it has said it supports.
    GR_COMPOUND,
} gr_instruction_kind;

typedef enum gr_reduce_op { GR_REDUCE_SUM, GR_REDUCE_MAX } gr_reduce_op;

// What gather and scatter-add write on meeting an index outside [0, size). Such an index touches
// no other memory, and gathers a zero. If several are bad, `index` is any one of them.
typedef struct gr_index_fault {
    int32_t tag;   // the instruction's, never 0
    int32_t index; // this and `size` are clamped to the range of int32_t
    int32_t size;
} gr_index_fault;

enum { GR_MAX_INPUTS = 3, GR_COMPOUND_INPUTS = 8, GR_COMPOUND_OUTPUTS = 3, GR_ATTRIBUTES = 4 };

// The work of several primitives, as one instruction. Its sender has a definition of it in
// primitives, which says what it computes, and which runs where a back end declines it.
// It writes every element of each output, reads none of them, and no two outputs share an element.
// Each view has a buffer, and a rank and a type of its own.
typedef struct gr_compound {
    char name[24]; // of the operation, padded with zeros
    double attributes[GR_ATTRIBUTES];
    int inputs, outputs;
    gr_view in[GR_COMPOUND_INPUTS], out[GR_COMPOUND_OUTPUTS];
} gr_compound;

typedef struct gr_instruction {
    gr_instruction_kind kind;
    gr_view out;
    gr_view in[GR_MAX_INPUTS];
    int inputs;
    union {
        gr_map_op map;
        gr_reduce_op reduce;
        struct {
            double alpha, beta;
            gr_precision precision;
        } matmul;
        struct {
            int axis;
            gr_buffer *fault; // starts with a gr_index_fault, left alone if all indices are good
            int32_t tag;
        } indexed;
        // Apart, so that a primitive need not carry eleven views. Whoever keeps the instruction
        // past the call that gave it must copy this too.
        gr_compound *compound;
    };
} gr_instruction;

// Rewrites a map or a reduce with as few axes as possible: those of size 1 go, and neighbours that
// every view steps through evenly become one. The order of the elements stays. The rank ends at 1
// or more.
void gr_merge_axes(gr_instruction *instruction);

bool gr_uses_f64(const gr_instruction *instruction);

// The number of elements. A shape that reached a back end cannot overflow.
int64_t gr_shape_count(const gr_shape *shape);

// With no buffer yet.
gr_view gr_dense_view(gr_dtype dtype, gr_shape shape);

// Whether the elements lie side by side, in row-major order.
bool gr_is_dense(const gr_view *view);

// Moves `position` to the next element of `shape` in row-major order. False after the last.
bool gr_next_position(const gr_shape *shape, int64_t *position);

// Where the element at `position` is in the view's buffer.
int64_t gr_view_offset(const gr_view *view, const int64_t *position);

// How many groups hold `count` things.
static inline int64_t gr_divide_up(int64_t count, int64_t group) {
    return (count + group - 1) / group;
}
