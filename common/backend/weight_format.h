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
//   - A gather's table, [rows, width] with strides [s, 1] and whole blocks in each row, for `axis`
//   0.
//     The output is f32, and has exactly the values that the blocks stand for.
// The buffer's start is aligned to 2 bytes, and no further.
//
// For f16 and bf16 the product is that of the f32 values. For the quantized formats a back end may
// first round each run of 32 elements of A's rows to 8 bits, in steps of a 127th of its largest.
#pragma once

typedef enum gr_weight_format {
    GR_WEIGHTS_PLAIN, // elements of the view's own type
    GR_WEIGHTS_F16,
    GR_WEIGHTS_BF16,
    GR_WEIGHTS_Q8_0,
    GR_WEIGHTS_Q4_0,
    GR_WEIGHTS_Q5_0,
    GR_WEIGHTS_Q4_K,
    GR_WEIGHTS_Q5_K,
    GR_WEIGHTS_Q6_K,
    GR_WEIGHT_FORMATS,
} gr_weight_format;

typedef struct gr_weight_layout {
    const char *name; // as gr_file_stored_type gives it
    int block_elements, block_bytes;
} gr_weight_layout;

static inline gr_weight_layout gr_layout_of_weights(gr_weight_format format) {
    static const gr_weight_layout layouts[GR_WEIGHT_FORMATS] = {
        {"f32", 1, 4},      {"f16", 1, 2},      {"bf16", 1, 2},
        {"q8_0", 32, 34},   {"q4_0", 32, 18},   {"q5_0", 32, 22},
        {"q4_k", 256, 144}, {"q5_k", 256, 176}, {"q6_k", 256, 210}};
    return layouts[format];
}
