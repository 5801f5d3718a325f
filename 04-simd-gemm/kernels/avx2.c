// The AVX2 micro-kernel. Its 6 × 16 tile takes 12 of the 16 registers, which leaves two for a row
// of B and one for an element of A.
#include "kernel.h"

#include <immintrin.h>

enum { LANES = 8, ROWS = 6, VECTORS = 2, COLUMNS = VECTORS * LANES };

GR_INLINE void multiply_shape(const gr_micro_tile *tile, int64_t rows, int64_t vectors) {
    __m256 accumulators[ROWS][VECTORS];
    GR_UNROLL
    for (int64_t i = 0; i < rows; i++) {
        GR_UNROLL
        for (int64_t v = 0; v < vectors; v++) {
            accumulators[i][v] = _mm256_setzero_ps();
            __builtin_prefetch(tile->c + i * tile->c_row_stride + v * LANES);
        }
    }

#pragma GCC unroll 4
    for (int64_t p = 0; p < tile->depth; p++) {
        __m256 b[VECTORS];
        GR_UNROLL
        for (int64_t v = 0; v < vectors; v++)
            b[v] = _mm256_loadu_ps(tile->b + p * tile->b_step + v * LANES);
        GR_UNROLL
        for (int64_t i = 0; i < rows; i++) {
            __m256 a = _mm256_set1_ps(tile->a[i * tile->a_row_stride + p * tile->a_step]);
            GR_UNROLL
            for (int64_t v = 0; v < vectors; v++)
                accumulators[i][v] = _mm256_fmadd_ps(a, b[v], accumulators[i][v]);
        }
    }

    // A store might change *tile, for all that the compiler knows, so work from a copy.
    const gr_micro_tile t = *tile;
    GR_UNROLL
    for (int64_t i = 0; i < rows; i++) {
        GR_UNROLL
        for (int64_t v = 0; v < vectors; v++) {
            float *c = t.c + i * t.c_row_stride + v * LANES;
            __m256 result = _mm256_mul_ps(_mm256_set1_ps(t.alpha), accumulators[i][v]);
            if (t.beta != 0)
                result = _mm256_fmadd_ps(_mm256_set1_ps(t.beta), _mm256_loadu_ps(c), result);
            _mm256_storeu_ps(c, result);
        }
    }
}

GR_INLINE void multiply_rows(const gr_micro_tile *tile, int64_t rows) {
    if (tile->columns == LANES)
        multiply_shape(tile, rows, 1);
    else
        multiply_shape(tile, rows, VECTORS);
}

static void multiply(const gr_micro_tile *tile) {
    if (tile->rows == ROWS)
        multiply_rows(tile, ROWS);
    else if (tile->rows == 5)
        multiply_rows(tile, 5);
    else if (tile->rows == 4)
        multiply_rows(tile, 4);
    else if (tile->rows == 3)
        multiply_rows(tile, 3);
    else if (tile->rows == 2)
        multiply_rows(tile, 2);
    else
        multiply_rows(tile, 1);
}

const gr_gemm_kernel gr_avx2_kernel = {
    .multiply = multiply,
    .streams = &gr_avx2_streams,
    .dots = &gr_avx2_dots,
    .lanes = LANES,
    .tile_rows = ROWS,
    .tile_columns = COLUMNS,
    .block_depth = 512,
    .block_columns = 256,
    .block_rows = 48,
};
