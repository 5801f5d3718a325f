// Weights on any processor, with no intrinsics.
enum { LANES = 4, PANEL_VECTORS = 2, SIGNED_CODES = 1, HALF_ROWS = 4, HALF_COLUMNS = 3 };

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

GR_INLINE words extend(halves bits) {
    return __builtin_convertvector(bits, words);
}

// A comparison of vectors gives all ones in the lanes where it holds.
GR_INLINE floats widen_f16(halves bits) {
    words whole = extend(bits);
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

// Multiplies signed bytes in lanes of 16 bits, which hold two products of at most 128 · 127.
GR_INLINE void add_step(dot *sum, int64_t step, int bits, words codes, integers values) {
    (void)step, (void)bits;
    shorts w = (shorts)codes, a = (shorts)values;
    words pairs = (words)(low_bytes(w) * low_bytes(a) + (w >> 8) * (a >> 8));
    sum->total += ((integers)(pairs << 16) >> 16) + ((integers)pairs >> 16);
}

const gr_weight_kernel gr_portable_weights = {"portable", round_rows, multiply_quantized,
                                              multiply_halves};
