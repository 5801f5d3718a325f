// Weights on any processor, with no intrinsics.
enum { LANES = 4, STRIP_VECTORS = 2, HALF_ROWS = 4, HALF_COLUMNS = 3 };

#include "weights/halves.h"
#include "weights/quantized.h"

GR_INLINE words load_parts(const uint8_t *const *columns, int64_t offset) {
    words part;
    memcpy(&part, columns[0] + offset, sizeof part);
    return part;
}

GR_INLINE words zip_low(words a, words b) {
    return (words){a[0], b[0], a[1], b[1]};
}

GR_INLINE words zip_high(words a, words b) {
    return (words){a[2], b[2], a[3], b[3]};
}

// A comparison of vectors gives all ones in the lanes where it holds.
GR_INLINE floats widen_f16(halves bits) {
    words whole = __builtin_convertvector(bits, words);
    integers size = (integers)whole & 0x7FFF, is_subnormal = size < 0x400;
    integers normal = ((size << 13) + ((127 - 15) << 23)) | ((size >= 0x7C00) & 0x7F800000);
    integers subnormal = (integers)(to_floats(size) * 0x1p-24F);
    words wide = (words)((is_subnormal & subnormal) | (~is_subnormal & normal));
    return (floats)(wide | (whole & 0x8000) << 16);
}

GR_INLINE floats multiply_add(floats a, floats b, floats c) {
    return a * b + c;
}

typedef int16_t shorts __attribute__((vector_size(4 * LANES)));
typedef uint16_t unsigned_shorts __attribute__((vector_size(4 * LANES)));

GR_INLINE shorts low_bytes(shorts x) {
    return (shorts)((unsigned_shorts)x << 8) >> 8;
}

// Multiplies signed bytes in lanes of 16 bits, which hold two products of at most 128 · 127. Codes
// of 8 bits lose their zero first, and so need no correction.
GR_INLINE integers dot(const words *codes, int64_t steps, int bits, const int8_t *values,
                       int32_t correction) {
    integers total = (bits == 8 ? 0 : correction) + (integers){0};
    GR_UNROLL
    for (int64_t s = 0; s < steps; s++) {
        shorts weights = (shorts)(bits == 8 ? codes[s] ^ 128 * EACH_BYTE : codes[s]);
        shorts four = (shorts)broadcast_step(values, s);
        words pairs = (words)(low_bytes(weights) * low_bytes(four) + (weights >> 8) * (four >> 8));
        total += ((integers)(pairs << 16) >> 16) + ((integers)pairs >> 16);
    }
    return total;
}

const gr_weight_kernel gr_portable_weights = {"portable", round_rows, multiply_quantized,
                                              multiply_halves};
