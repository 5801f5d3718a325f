// Weights in AVX2, which multiplies bytes only in pairs, into sums of 16 bits.
enum { LANES = 8, PANEL_VECTORS = 4, SIGNED_CODES = 1, HALF_ROWS = 4, HALF_COLUMNS = 3 };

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

GR_INLINE words extend(halves bits) {
    return (words)_mm256_cvtepu16_epi32((__m128i)bits);
}

GR_INLINE floats widen_f16(halves bits) {
    return _mm256_cvtph_ps((__m128i)bits);
}

GR_INLINE floats multiply_add(floats a, floats b, floats c) {
    return _mm256_fmadd_ps(a, b, c);
}

// Adds each lane's two sums of 16 bits into one of 32.
GR_INLINE integers widen_pairs(__m256i pairs) {
    return (integers)_mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
}

// Does nothing, but gcc cannot move additions across it. It would otherwise take all the products
// first, and run out of registers.
GR_INLINE integers in_order(integers sum) {
    __asm__("" : "+x"(sum));
    return sum;
}

// maddubs multiplies unsigned bytes by signed ones, and adds neighbours into 16 bits. Short codes
// leave room to add several steps there before widening them: eight steps of 2 · 15 · 127 for four
// bits, four steps for five bits, and two for six.
//
// With 8 bits even one step of 2 · 255 · 127 would not fit. So maddubs gets each weight's size,
// which is at most 128, and the weight's sign moves to the value.
GR_INLINE void add_step(dot *sum, int64_t step, int bits, words codes, integers values) {
    __m256i w = (__m256i)codes, a = (__m256i)values;
    if (bits == 8) {
        __m256i pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(w), _mm256_sign_epi8(a, w));
        sum->total = in_order(sum->total + widen_pairs(pairs));
        return;
    }
    const int64_t steps = 128 >> bits;
    __m256i pairs = _mm256_maddubs_epi16(w, a);
    if (step % steps > 0)
        pairs = _mm256_add_epi16(pairs, (__m256i)sum->pairs);
    sum->pairs = in_order((integers)pairs);
    if (step % steps == steps - 1)
        sum->total += widen_pairs((__m256i)sum->pairs);
}

const gr_weight_kernel gr_avx2_weights = {"avx2", round_rows, multiply_quantized, multiply_halves};
