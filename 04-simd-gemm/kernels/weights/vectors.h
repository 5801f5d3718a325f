// What an instruction set must supply to the kernels for weights, which are written once.
//
// Its file first names these constants, then includes quantized.h and halves.h, and then defines
// the functions that are declared here.
//   LANES                    32-bit lanes in a vector: 4, 8 or 16
//   PANEL_VECTORS            vectors of columns that are unpacked at a time for a prompt
//   SIGNED_CODES             whether add_step takes codes of 8 bits as signed, or as unsigned
//   HALF_ROWS, HALF_COLUMNS  the tile of accumulators for f16 and bf16
#pragma once

#include "weights/weight_kernel.h"

#include <string.h>

// gcc and clang apply C's operators to each lane of these, and a cast between two keeps the bits.
typedef float floats __attribute__((vector_size(4 * LANES)));
typedef int32_t integers __attribute__((vector_size(4 * LANES)));
typedef uint32_t words __attribute__((vector_size(4 * LANES)));
typedef uint16_t halves __attribute__((vector_size(2 * LANES)));

// A vector is made of parts of four lanes. Part i gets the 16 bytes at columns[4·i] + offset.
GR_INLINE words load_parts(const uint8_t *const *columns, int64_t offset);

// Within each part, the low halves of a and b interleaved, or the high halves.
GR_INLINE words zip_low(words a, words b);
GR_INLINE words zip_high(words a, words b);

// From 16 bits to 32: with zeros above them, or as an f16.
GR_INLINE words extend(halves bits);
GR_INLINE floats widen_f16(halves bits);

// a·b + c
GR_INLINE floats multiply_add(floats a, floats b, floats c);

// A dot product in each lane, on its way. Only AVX2 has a use for `pairs`.
typedef struct dot {
    integers total, pairs;
} dot;

// In each lane, multiplies the four bytes of `codes` by the four signed bytes of `values`, and adds
// the products. The codes have `bits` bits. Steps are numbered from 0, and after every fourth (for
// four bits, every eighth) the exact sum must be in `total`.
GR_INLINE void add_step(dot *sum, int64_t step, int bits, words codes, integers values);

// ---- What follows from them

// Before a loop that would gain only size from being unrolled.
#define KEEP_LOOP _Pragma("GCC unroll 1")

static const uint32_t EACH_BYTE = 0x01010101;

GR_INLINE floats broadcast(float x) {
    return x - (floats){0};
}

// The four values of one step, in every lane.
GR_INLINE integers broadcast_step(const int8_t *values, int64_t step) {
    int32_t four;
    memcpy(&four, values + 4 * step, sizeof four);
    return four + (integers){0};
}

// Where `count` columns start: column `first`, and then one every `spacing`. Those beyond the tile
// repeat its last.
GR_INLINE void find_columns(const gr_weight_tile *t, int64_t first, int64_t spacing, int64_t count,
                            const uint8_t **columns) {
    for (int64_t j = 0, column = first; j < count; j++, column += spacing)
        columns[j] = t->b + (column < t->columns ? column : t->columns - 1) * t->column_bytes;
}

// Stores `count` sums in a row of C, at such columns. It leaves out those beyond the tile.
GR_INLINE void store_sums(const gr_weight_tile *t, int64_t row, int64_t first, int64_t spacing,
                          int64_t count, const float *sums) {
    const float alpha = t->alpha, beta = t->beta;
    float *restrict c = t->c + row * t->c_row_stride + first;
    if (beta == 0 && first + (count - 1) * spacing < t->columns) {
        for (int64_t j = 0; j < count; j++)
            c[j * spacing] = alpha * sums[j];
        return;
    }
    KEEP_LOOP
    for (int64_t j = 0; j < count; j++)
        if (first + j * spacing < t->columns)
            c[j * spacing] = beta == 0 ? alpha * sums[j] : alpha * sums[j] + beta * c[j * spacing];
}

// A prefetch of an address that is not valid does no harm.
GR_INLINE void prefetch(const uint8_t *from, int64_t bytes) {
    enum { LINE_BYTES = 64 };
    for (int64_t at = 0; at < bytes; at += LINE_BYTES)
        __builtin_prefetch(from + at);
}

// Memory is quickest when it is read in order at several places at once. So a kernel that works on
// `streams` columns at a time cuts the tile into as many stretches, and takes one column from each.
// This is the number of columns in a stretch.
GR_INLINE int64_t stream_length(const gr_weight_tile *t, int64_t streams) {
    return (t->columns + streams - 1) / streams;
}

GR_INLINE void prefetch_streams(const uint8_t *const *columns, int64_t streams, int64_t offset,
                                int64_t bytes) {
    enum { BYTES_AHEAD = 256 };
    GR_UNROLL
    for (int64_t j = 0; j < streams; j++)
        prefetch(columns[j] + offset + BYTES_AHEAD, bytes);
}
