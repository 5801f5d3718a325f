// A tile of dot products in AVX2. Its 3 × 4 accumulators take 12 registers, the rows of A three
// more, and a line the last.
#include "kernel.h"

#include <immintrin.h>

enum { LANES = 8, ROWS = 3 };

// Lane j of the result is the sum of the lanes of accumulators[j].
GR_INLINE __m128 sum_each(const __m256 *accumulators) {
    __m256 halves = _mm256_hadd_ps(_mm256_hadd_ps(accumulators[0], accumulators[1]),
                                   _mm256_hadd_ps(accumulators[2], accumulators[3]));
    return _mm_add_ps(_mm256_castps256_ps128(halves), _mm256_extractf128_ps(halves, 1));
}

// The first `count` floats, and zeros after them.
GR_INLINE __m256 load(const float *source, int64_t count) {
    __m256i lane = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    __m256i wanted = _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count), lane);
    return count == LANES ? _mm256_loadu_ps(source) : _mm256_maskload_ps(source, wanted);
}

GR_INLINE void add_products(const gr_dot_tile *tile, int64_t rows, int64_t p, int64_t count,
                            __m256 accumulators[][GR_DOT_LINES]) {
    __m256 a[ROWS];
    GR_UNROLL
    for (int64_t i = 0; i < rows; i++)
        a[i] = load(tile->a + i * tile->a_row_stride + p, count);
    GR_UNROLL
    for (int64_t j = 0; j < GR_DOT_LINES; j++) {
        __m256 line = load(tile->lines[j] + p, count);
        __asm__("" : "+x"(line)); // keeps it in a register; gcc would load it again for each row
        GR_UNROLL
        for (int64_t i = 0; i < rows; i++)
            accumulators[i][j] = _mm256_fmadd_ps(a[i], line, accumulators[i][j]);
    }
}

GR_INLINE void multiply_rows(const gr_dot_tile *tile, int64_t rows, float *dots) {
    __m256 accumulators[ROWS][GR_DOT_LINES] = {0};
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
    else if (tile->rows == 2)
        multiply_rows(tile, 2, dots);
    else
        multiply_rows(tile, 1, dots);
}

const gr_dot_kernel gr_avx2_dots = {multiply, ROWS};
