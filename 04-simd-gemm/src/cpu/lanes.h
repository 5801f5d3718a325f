// A vector of f32 as wide as the instruction set likes it, for the few loops that no compiler makes
// well from plain C: those that add across a vector, or convert f16 with the processor's own help.
#pragma once

#include "cpu/vector_half.h"

#include <string.h>

#if defined(__AVX2__) && defined(__F16C__)
#include <immintrin.h>
#define GR_LANES 8
#else
#define GR_LANES 4
#endif
#ifdef __aarch64__
#include <arm_neon.h>
#endif

typedef float gr_lanes __attribute__((vector_size(GR_LANES * sizeof(float))));

GR_LANE gr_lanes gr_load_lanes(const float *from) {
    gr_lanes x;
    memcpy(&x, from, sizeof x);
    return x;
}

GR_LANE void gr_store_lanes(float *to, gr_lanes x) {
    memcpy(to, &x, sizeof x);
}

// Makes every NaN the same one. A processor's conversion keeps a NaN's sign and payload, which
// backend/half.c does not.
GR_LANE gr_lanes gr_plain_nans(gr_lanes x) {
    typedef int32_t bits __attribute__((vector_size(sizeof x)));
    bits is_nan = ((bits)x & 0x7FFFFFFF) > 0x7F800000;
    return (gr_lanes)(((bits)x & ~is_nan) | (is_nan & 0x7FC00000));
}

#if GR_LANES == 8

GR_LANE gr_lanes gr_load_f16_lanes(const uint16_t *from) {
    return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)from));
}

GR_LANE void gr_store_f16_lanes(uint16_t *to, gr_lanes x) {
    _mm_storeu_si128((__m128i *)to, _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}

GR_LANE gr_lanes gr_lanes_mul_add(gr_lanes a, gr_lanes b, gr_lanes c) {
    return _mm256_fmadd_ps(a, b, c);
}

// totals[i] = factor · the sum of the lanes of four[i]
GR_LANE void gr_sum_lanes(float totals[4], const gr_lanes four[4], float factor) {
    __m256 sums =
        _mm256_hadd_ps(_mm256_hadd_ps(four[0], four[1]), _mm256_hadd_ps(four[2], four[3]));
    _mm_storeu_ps(totals, (_mm256_castps256_ps128(sums) + _mm256_extractf128_ps(sums, 1)) * factor);
}

#else

#ifdef __aarch64__
GR_LANE gr_lanes gr_load_f16_lanes(const uint16_t *from) {
    return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from)));
}

GR_LANE void gr_store_f16_lanes(uint16_t *to, gr_lanes x) {
    vst1_u16(to, vreinterpret_u16_f16(vcvt_f16_f32(x)));
}

GR_LANE gr_lanes gr_lanes_mul_add(gr_lanes a, gr_lanes b, gr_lanes c) {
    return vfmaq_f32(c, a, b);
}
#else
GR_LANE gr_lanes gr_load_f16_lanes(const uint16_t *from) {
    float values[GR_LANES];
    for (int lane = 0; lane < GR_LANES; lane++)
        values[lane] = gr_vector_from_f16(from[lane]);
    return gr_load_lanes(values);
}

GR_LANE void gr_store_f16_lanes(uint16_t *to, gr_lanes x) {
    for (int lane = 0; lane < GR_LANES; lane++)
        to[lane] = (uint16_t)gr_vector_to_f16(x[lane]);
}

GR_LANE gr_lanes gr_lanes_mul_add(gr_lanes a, gr_lanes b, gr_lanes c) {
    return a * b + c;
}
#endif

GR_LANE void gr_sum_lanes(float totals[4], const gr_lanes four[4], float factor) {
    for (int i = 0; i < 4; i++)
        totals[i] = ((four[i][0] + four[i][1]) + (four[i][2] + four[i][3])) * factor;
}

#endif
