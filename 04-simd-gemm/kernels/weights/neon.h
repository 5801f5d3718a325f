// Weights in NEON. It is compiled twice: for processors with sdot, and for those without.
#pragma once

enum { LANES = 4, STRIP_VECTORS = 2, HALF_ROWS = 6, HALF_COLUMNS = 4 };

#include "weights/halves.h"
#include "weights/quantized.h"

#include <arm_neon.h>

GR_INLINE words load_parts(const uint8_t *const *columns, int64_t offset) {
    return (words)vld1q_u8(columns[0] + offset);
}

GR_INLINE words zip_low(words a, words b) {
    return vzip1q_u32(a, b);
}

GR_INLINE words zip_high(words a, words b) {
    return vzip2q_u32(a, b);
}

GR_INLINE floats widen_f16(halves bits) {
    return vcvt_f32_f16((float16x4_t)bits);
}

GR_INLINE floats multiply_add(floats a, floats b, floats c) {
    return vfmaq_f32(c, a, b);
}

// Adds the products of each lane's four signed bytes to it.
GR_INLINE integers add_step(integers total, int8x16_t weights, int8x16_t four) {
#ifdef __ARM_FEATURE_DOTPROD
    return vdotq_s32(total, weights, four);
#else
    int16x8_t low = vmull_s8(vget_low_s8(weights), vget_low_s8(four));
    return vpadalq_s16(total, vpaddq_s16(low, vmull_high_s8(weights, four)));
#endif
}

// Both operands are signed. Short codes are the same either way, and those of 8 bits lose their
// zero here, so that they need no correction.
GR_INLINE integers dot(const words *codes, int64_t steps, int bits, const int8_t *values,
                       int32_t correction) {
    integers total = vdupq_n_s32(bits == 8 ? 0 : correction);
    GR_UNROLL
    for (int64_t s = 0; s < steps; s++) {
        words weights = bits == 8 ? codes[s] ^ 128 * EACH_BYTE : codes[s];
        integers sixteen = (integers)vld1q_s8(values + s / 4 * 16);
        total = add_step(total, (int8x16_t)weights, (int8x16_t)vdupq_n_s32(sixteen[s % 4]));
    }
    return total;
}
