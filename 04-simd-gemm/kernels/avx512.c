// The AVX-512 micro-kernel. Its 8 × 48 tile takes 24 of the 32 registers.
#include "kernel.h"

#include <immintrin.h>

enum { LANES = 16, ROWS = 8, VECTORS = 3, COLUMNS = VECTORS * LANES };
enum { PREFETCH_DEPTH = 64 }; // a shallower tile is done before its C could arrive

GR_INLINE void multiply_shape(const gr_micro_tile *tile, int64_t rows, int64_t vectors) {
    // A masked load or a store might change *tile, for all that gcc knows, so work from a copy.
    const gr_micro_tile t = *tile;
    __m512 accumulators[ROWS][VECTORS];
    uint16_t masks[VECTORS]; // a bit for each lane that is inside the tile
    GR_UNROLL
    for (int64_t v = 0; v < vectors; v++)
        masks[v] = (uint16_t)(v < vectors - 1 ? 0xFFFF : 0xFFFF >> (vectors * LANES - t.columns));
    GR_UNROLL
    for (int64_t i = 0; i < rows; i++) {
        GR_UNROLL
        for (int64_t v = 0; v < vectors; v++) {
            accumulators[i][v] = _mm512_setzero_ps();
            if (t.depth >= PREFETCH_DEPTH)
                __builtin_prefetch(t.c + i * t.c_row_stride + v * LANES);
        }
    }

#pragma GCC unroll 2
    for (int64_t p = 0; p < t.depth; p++) {
        __m512 b[VECTORS];
        GR_UNROLL
        for (int64_t v = 0; v < vectors; v++)
            b[v] = _mm512_maskz_loadu_ps(masks[v], t.b + p * t.b_step + v * LANES);
        GR_UNROLL
        for (int64_t i = 0; i < rows; i++) {
            __m512 a = _mm512_set1_ps(t.a[i * t.a_row_stride + p * t.a_step]);
            GR_UNROLL
            for (int64_t v = 0; v < vectors; v++)
                accumulators[i][v] = _mm512_fmadd_ps(a, b[v], accumulators[i][v]);
        }
    }

    GR_UNROLL
    for (int64_t i = 0; i < rows; i++) {
        GR_UNROLL
        for (int64_t v = 0; v < vectors; v++) {
            float *c = t.c + i * t.c_row_stride + v * LANES;
            __m512 result = _mm512_mul_ps(_mm512_set1_ps(t.alpha), accumulators[i][v]);
            if (t.beta != 0)
                result = _mm512_fmadd_ps(_mm512_set1_ps(t.beta), _mm512_maskz_loadu_ps(masks[v], c),
                                         result);
            _mm512_mask_storeu_ps(c, masks[v], result);
        }
    }
}

GR_INLINE void multiply_rows(const gr_micro_tile *tile, int64_t rows) {
    if (tile->columns <= LANES)
        multiply_shape(tile, rows, 1);
    else if (tile->columns <= 2 * (int64_t)LANES)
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
    .dots = &gr_avx512_dots,
    .has_masks = true,
    .lanes = LANES,
    .tile_rows = ROWS,
    .tile_columns = COLUMNS,
    .block_depth = 256,
    .block_columns = 528,
    .block_rows = 48,
};
