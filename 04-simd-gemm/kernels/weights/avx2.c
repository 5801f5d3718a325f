// Weights in AVX2, which multiplies bytes only in pairs, into sums of 16 bits.
enum { LANES = 8, STRIP_VECTORS = 1, HALF_ROWS = 4, HALF_COLUMNS = 3 };

#include "weights/halves.h"
#include "weights/quantized.h"

#include <immintrin.h>

GR_INLINE words load_parts(const uint8_t *const *columns, int64_t offset) {
    return (words)_mm256_loadu2_m128i((const void *)(columns[4] + offset),
                                      (const void *)(columns[0] + offset));
}

GR_INLINE words zip_low(words a, words b) {
    return (words)_mm256_unpacklo_epi32((__m256i)a, (__m256i)b);
}

GR_INLINE words zip_high(words a, words b) {
    return (words)_mm256_unpackhi_epi32((__m256i)a, (__m256i)b);
}

GR_INLINE floats widen_f16(halves bits) {
    return _mm256_cvtph_ps((__m128i)bits);
}

GR_INLINE floats multiply_add(floats a, floats b, floats c) {
    return _mm256_fmadd_ps(a, b, c);
}

// Adds each lane's two 16-bit sums into one of 32 bits.
GR_INLINE integers widen_pairs(__m256i pairs) {
    return (integers)_mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
}

// maddubs multiplies unsigned bytes by signed ones, and adds neighbours. With codes of 8 bits that
// could reach 2 · 255 · 127, which 16 bits do not hold. So it gets each weight's size, which is at
// most 128, and the weight's sign moves to the value.
GR_INLINE integers dot_by_signs(const words *codes, int64_t steps, const int8_t *values) {
    integers total = {0};
    GR_UNROLL
    for (int64_t s = 0; s < steps; s++) {
        __m256i weights = (__m256i)(codes[s] ^ 128 * EACH_BYTE);
        __m256i signed_values = _mm256_sign_epi8((__m256i)broadcast_step(values, s), weights);
        total += widen_pairs(_mm256_maddubs_epi16(_mm256_abs_epi8(weights), signed_values));
    }
    return total;
}

// Shorter codes leave room to add several steps in 16 bits before widening them: eight steps of
// 2 · 15 · 127 for four bits, four steps for five bits, and two for six.
GR_INLINE integers dot(const words *codes, int64_t steps, int bits, const int8_t *values,
                       int32_t correction) {
    if (bits == 8)
        return dot_by_signs(codes, steps, values);
    integers total = correction + (integers){0};
    __m256i pairs = _mm256_setzero_si256();
    GR_UNROLL
    for (int64_t s = 0; s < steps; s++) {
        __m256i four = (__m256i)broadcast_step(values, s);
        pairs = _mm256_add_epi16(pairs, _mm256_maddubs_epi16((__m256i)codes[s], four));
        if ((s + 1) % (128 >> bits) == 0) {
            total += widen_pairs(pairs);
            pairs = _mm256_setzero_si256();
        }
    }
    return total;
}

const gr_weight_kernel gr_avx2_weights = {"avx2", round_rows, multiply_quantized, multiply_halves};
