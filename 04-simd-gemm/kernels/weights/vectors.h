// What an instruction set must supply to the kernels for weights, which are written once.
//
// Its file first names these sizes, then includes quantized.h and halves.h, and then defines the
// six functions that are declared here.
//   LANES                    32-bit lanes in a vector: 4, 8 or 16
//   STRIP_VECTORS            how many vectors of unpacked columns fit in registers, at 8 each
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

GR_INLINE floats widen_f16(halves bits);

// a·b + c
GR_INLINE floats multiply_add(floats a, floats b, floats c);

// In each lane, exactly Σ over s < steps and i < 4 of (byte i of codes[s] − zero) · values[4·s +
// i]. The codes are unsigned and have `bits` bits, `steps` is 4 or 8, and `correction` is −zero · Σ
// values. Codes of 8 bits have 128 as their zero.
GR_INLINE integers dot(const words *codes, int64_t steps, int bits, const int8_t *values,
                       int32_t correction);

// ---- What follows from them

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

// The first `count` floats, and zeros after them.
GR_INLINE floats load_floats(const float *source, int64_t count) {
    floats x = {0};
    memcpy(&x, source, (size_t)count * sizeof(float));
    return x;
}

// Where `count` columns start, from `first` on. Spare ones repeat the tile's last column.
GR_INLINE void find_columns(const gr_weight_tile *tile, int64_t first, int64_t count,
                            const uint8_t **columns) {
    for (int64_t j = 0; j < count; j++) {
        int64_t column = first + j < tile->columns ? first + j : tile->columns - 1;
        columns[j] = tile->b + column * tile->column_bytes;
    }
}

// Columns lie one after another, but a kernel reads several side by side, which the processor's
// prefetcher follows poorly. So whenever it uses `bytes` bytes, it asks for as many of the columns
// that come next, in order. A prefetch of an address that is not valid does no harm.
enum { LINE_BYTES = 64, BYTES_AHEAD = 2048 };
GR_INLINE const uint8_t *prefetch_next(const uint8_t *next, int64_t bytes) {
    GR_UNROLL
    for (int64_t at = 0; at < bytes; at += LINE_BYTES)
        __builtin_prefetch(next + BYTES_AHEAD + at);
    return next + bytes;
}
