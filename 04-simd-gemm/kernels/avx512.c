// The AVX-512 micro-kernel. Its 8 × 48 tile takes 24 of the 32 registers.
#include "kernel.h"

#include <immintrin.h>

enum { LANES = 16, ROWS = 8, VECTORS = 3, COLUMNS = VECTORS * LANES };

GR_INLINE void multiply_shape(const gr_micro_tile *tile, int64_t rows, int64_t vectors) {
    __m512 sums[ROWS][VECTORS];
    GR_UNROLL
    for (int64_t i = 0; i < rows; i++) {
        GR_UNROLL
        for (int64_t v = 0; v < vectors; v++) {
            sums[i][v] = _mm512_setzero_ps();
            __builtin_prefetch(tile->c + i * tile->c_row_stride + v * LANES);
        }
    }

    for (int64_t p = 0; p < tile->depth; p++) {
        __m512 b[VECTORS];
        GR_UNROLL
        for (int64_t v = 0; v < vectors; v++)
            b[v] = _mm512_loadu_ps(tile->b + p * tile->b_step + v * LANES);
        GR_UNROLL
        for (int64_t i = 0; i < rows; i++) {
            __m512 a = _mm512_set1_ps(tile->a[i * tile->a_row_stride + p * tile->a_step]);
            GR_UNROLL
            for (int64_t v = 0; v < vectors; v++)
                sums[i][v] = _mm512_fmadd_ps(a, b[v], sums[i][v]);
        }
    }

    // A store might change *tile, for all that the compiler knows, so work from a copy.
    const gr_micro_tile t = *tile;
    GR_UNROLL
    for (int64_t i = 0; i < rows; i++) {
        GR_UNROLL
        for (int64_t v = 0; v < vectors; v++) {
            float *c = t.c + i * t.c_row_stride + v * LANES;
            __m512 result = _mm512_mul_ps(_mm512_set1_ps(t.alpha), sums[i][v]);
            if (t.beta != 0)
                result = _mm512_fmadd_ps(_mm512_set1_ps(t.beta), _mm512_loadu_ps(c), result);
            _mm512_storeu_ps(c, result);
        }
    }
}

GR_INLINE void multiply_rows(const gr_micro_tile *tile, int64_t rows) {
    if (tile->columns / LANES == 1)
        multiply_shape(tile, rows, 1);
    else if (tile->columns / LANES == 2)
        multiply_shape(tile, rows, 2);
    else
        multiply_shape(tile, rows, VECTORS);
}

static void multiply(const gr_micro_tile *tile) {
    if (tile->rows == ROWS)
        multiply_rows(tile, ROWS);
    else if (tile->rows == 7)
        multiply_rows(tile, 7);
    else if (tile->rows == 6)
        multiply_rows(tile, 6);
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

const gr_gemm_kernel gr_avx512_kernel = {
    .multiply = multiply,
    .streams = &gr_avx2_streams,
    .lanes = LANES,
    .tile_rows = ROWS,
    .tile_columns = COLUMNS,
    .block_depth = 384,
    .block_columns = 384,
    .block_rows = 48,
};
