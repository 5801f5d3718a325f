// Weights in AVX-512 with VNNI, whose dpbusd does a whole step: it multiplies four unsigned bytes
// by four signed ones, and adds the products to a 32-bit lane.
enum { LANES = 16, PANEL_VECTORS = 2, SIGNED_CODES = 0, HALF_ROWS = 6, HALF_COLUMNS = 4 };

#include "weights/halves.h"
#include "weights/quantized.h"

#include <immintrin.h>

GR_INLINE __m128i load_part(const uint8_t *source) {
    return _mm_loadu_si128((const void *)source);
}

GR_INLINE words load_parts(const uint8_t *const *columns, int64_t offset) {
    __m512i parts = _mm512_castsi128_si512(load_part(columns[0] + offset));
    parts = _mm512_inserti32x4(parts, load_part(columns[4] + offset), 1);
    parts = _mm512_inserti32x4(parts, load_part(columns[8] + offset), 2);
    return (words)_mm512_inserti32x4(parts, load_part(columns[12] + offset), 3);
}

GR_INLINE words zip_low(words a, words b) {
    return (words)_mm512_unpacklo_epi32((__m512i)a, (__m512i)b);
}

GR_INLINE words zip_high(words a, words b) {
    return (words)_mm512_unpackhi_epi32((__m512i)a, (__m512i)b);
}

GR_INLINE words extend(halves bits) {
    return (words)_mm512_cvtepu16_epi32((__m256i)bits);
}

GR_INLINE floats widen_f16(halves bits) {
    return _mm512_cvtph_ps((__m256i)bits);
}

GR_INLINE floats multiply_add(floats a, floats b, floats c) {
    return _mm512_fmadd_ps(a, b, c);
}

GR_INLINE void add_step(dot *sum, int64_t step, int bits, words codes, integers values) {
    (void)step, (void)bits;
    sum->total =
        (integers)_mm512_dpbusd_epi32((__m512i)sum->total, (__m512i)codes, (__m512i)values);
}

const gr_weight_kernel gr_avx512_weights = {"avx512", round_rows, multiply_quantized,
                                            multiply_halves};
