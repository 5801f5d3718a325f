// A tile of dot products in AVX-512. Its 6 × 4 accumulators take 24 of the 32 registers.
#include "kernel.h"

#include <immintrin.h>

enum { LANES = 16, ROWS = 6 };

// Adds each quarter's low half to its high half, with the lanes of a and b taking turns.
GR_INLINE __m512 add_pairs(__m512 a, __m512 b) {
    return _mm512_add_ps(_mm512_unpacklo_ps(a, b), _mm512_unpackhi_ps(a, b));
}

// Lane j of the result is the sum of the lanes of accumulators[j].
GR_INLINE __m128 sum_each(const __m512 *accumulators) {
    __m512 q = add_pairs(add_pairs(accumulators[0], accumulators[2]),
                         add_pairs(accumulators[1], accumulators[3]));
    return _mm_add_ps(_mm_add_ps(_mm512_extractf32x4_ps(q, 0), _mm512_extractf32x4_ps(q, 1)),
                      _mm_add_ps(_mm512_extractf32x4_ps(q, 2), _mm512_extractf32x4_ps(q, 3)));
}

// The first `count` floats, and zeros after them.
GR_INLINE __m512 load(const float *source, int64_t count) {
    return _mm512_maskz_loadu_ps((uint16_t)((1U << count) - 1), source);
}

GR_INLINE void add_products(const gr_dot_tile *tile, int64_t rows, int64_t p, int64_t count,
                            __m512 accumulators[][GR_DOT_LINES]) {
    __m512 lines[GR_DOT_LINES];
    GR_UNROLL
    for (int64_t j = 0; j < GR_DOT_LINES; j++)
        lines[j] = load(tile->lines[j] + p, count);
    GR_UNROLL
    for (int64_t i = 0; i < rows; i++) {
        __m512 a = load(tile->a + i * tile->a_row_stride + p, count);
        GR_UNROLL
        for (int64_t j = 0; j < GR_DOT_LINES; j++)
            accumulators[i][j] = _mm512_fmadd_ps(a, lines[j], accumulators[i][j]);
    }
}

GR_INLINE void multiply_rows(const gr_dot_tile *tile, int64_t rows, float *dots) {
    __m512 accumulators[ROWS][GR_DOT_LINES] = {0};
    int64_t p = 0;
    for (; p + LANES <= tile->depth; p += LANES) {
        add_products(tile, rows, p, LANES, accumulators);
        gr_prefetch_lines(tile, p);
    }
    if (p < tile->depth)
        add_products(tile, rows, p, tile->depth - p, accumulators);
    GR_UNROLL
    for (int64_t i = 0; i < rows; i++)
        _mm_storeu_ps(dots + i * GR_DOT_LINES, sum_each(accumulators[i]));
}

static void multiply(const gr_dot_tile *tile, float *dots) {
    if (tile->rows == ROWS)
        multiply_rows(tile, ROWS, dots);
    else if (tile->rows == 5)
        multiply_rows(tile, 5, dots);
    else if (tile->rows == 4)
        multiply_rows(tile, 4, dots);
    else if (tile->rows == 3)
        multiply_rows(tile, 3, dots);
    else if (tile->rows == 2)
        multiply_rows(tile, 2, dots);
    else
        multiply_rows(tile, 1, dots);
}

const gr_dot_kernel gr_avx512_dots = {multiply, ROWS};
