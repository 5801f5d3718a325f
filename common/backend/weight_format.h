// Weight formats: the ways in which a matrix of f32 weights may lie in fewer bytes.
//
// The elements lie in blocks of a fixed number of bytes, exactly as GGUF stores them. A format is
// no element type. A view that has one is GR_F32, and its shape, strides and offset count the
// elements that the blocks stand for: element e of the buffer is in block e / block_elements.
//
// Only two operands can have a format, and a back end may count on these shapes:
//   - A matmul's B, [k, n] with strides [1, s], so that each column is a run of whole blocks: k, s
//     and the offset are multiples of block_elements. The instruction's views have rank 2. A and
//     the output are plain, A is f32, and `precision` does not apply.
//     The output's type, alpha and beta are those of any product.
//   - A gather's table, [rows, width] with strides [s, 1], where width, s and the offset are such
//     multiples too. The axis is 0, and the indices have stride 0 along a row. The output is f32,
//     and has exactly the values that the blocks stand for.
// The buffer's start is aligned to 2 bytes, and no further.
//
// For f16 and bf16 the product is that of the f32 values. For the quantized formats a back end may
// first round each run of 32 elements of A's rows to 8 bits, in steps of a 127th of its largest.
#pragma once

#include "backend/weight_blocks.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum gr_weight_format {
    GR_WEIGHTS_PLAIN, // elements of the view's own type
    GR_WEIGHTS_F16,
    GR_WEIGHTS_BF16,
    GR_WEIGHTS_Q8_0, // from here on, in the order of GR_WEIGHT_BLOCKS
    GR_WEIGHTS_Q4_0,
    GR_WEIGHTS_Q5_0,
    GR_WEIGHTS_Q4_1,
    GR_WEIGHTS_Q5_1,
    GR_WEIGHTS_Q4_K,
    GR_WEIGHTS_Q5_K,
    GR_WEIGHTS_Q6_K,
    GR_WEIGHT_FORMATS,
} gr_weight_format;

typedef struct gr_weight_layout {
    const char *name; // as gr_file_stored_type gives it
    int block_elements, block_bytes;
} gr_weight_layout;

#define GR_LAYOUT_OF_BLOCK(NAME, name, elements, bytes, ...) {#name, elements, bytes},

static inline gr_weight_layout gr_layout_of_weights(gr_weight_format format) {
    static const gr_weight_layout layouts[GR_WEIGHT_FORMATS] = {
        {"f32", 1, 4}, {"f16", 1, 2}, {"bf16", 1, 2}, GR_WEIGHT_BLOCKS(GR_LAYOUT_OF_BLOCK)};
    return layouts[format];
}

// The size of `count` elements that fill whole blocks, and so also where element `count` starts.
static inline size_t gr_weight_bytes(gr_weight_format format, int64_t count) {
    gr_weight_layout block = gr_layout_of_weights(format);
    return (size_t)(count / block.block_elements) * (size_t)block.block_bytes;
}

// ---- On the host. Here the plain format stands for f32, and `count` fills whole blocks.

// GR_WEIGHT_FORMATS if no format has that name.
gr_weight_format gr_weight_format_named(const char *name);

// Decodes elements `first` to `first + count − 1` of `buffer`. `first` starts a block.
void gr_decode_weights(gr_weight_format format, const void *buffer, int64_t first, int64_t count,
                       float *values);

// All but the K formats, whose scales are found by a search that no specification fixes.
bool gr_can_encode_weights(gr_weight_format format);

// Gives the bytes that GGUF's reference encoders give. False if a finite value would not stay
// finite, or if a quantized block would have to hold one that is not.
bool gr_encode_weights(gr_weight_format format, const float *values, int64_t count, void *blocks);
