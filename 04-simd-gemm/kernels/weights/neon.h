// Weights in NEON. It is compiled twice: for processors with sdot, and for those without.
#pragma once

enum { LANES = 4, PANEL_VECTORS = 2, SIGNED_CODES = 1, HALF_ROWS = 6, HALF_COLUMNS = 4 };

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

GR_INLINE words extend(halves bits) {
    return vmovl_u16(bits);
}

GR_INLINE floats widen_f16(halves bits) {
    return vcvt_f32_f16((float16x4_t)bits);
}

GR_INLINE floats multiply_add(floats a, floats b, floats c) {
    return vfmaq_f32(c, a, b);
}

// Both operands are signed, which makes no difference to a short code.
GR_INLINE void add_step(dot *sum, int64_t step, int bits, words codes, integers values) {
    (void)step, (void)bits;
    int8x16_t w = (int8x16_t)codes, a = (int8x16_t)values;
#ifdef __ARM_FEATURE_DOTPROD
    sum->total = vdotq_s32(sum->total, w, a);
#else
    int16x8_t low = vmull_s8(vget_low_s8(w), vget_low_s8(a));
    sum->total = vpadalq_s16(sum->total, vpaddq_s16(low, vmull_high_s8(w, a)));
#endif
}
