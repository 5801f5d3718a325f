// The NEON micro-kernel. Its 6 × 16 tile takes 24 of the 32 registers.
#include "kernel.h"

#ifdef __aarch64__
#include <arm_neon.h>

enum { LANES = 4, ROWS = 6, VECTORS = 4, COLUMNS = VECTORS * LANES };

GR_INLINE void multiply_shape(const gr_micro_tile *tile, int64_t rows, int64_t vectors) {
    float32x4_t accumulators[ROWS][VECTORS];
    GR_UNROLL
    for (int64_t i = 0; i < rows; i++) {
        GR_UNROLL
        for (int64_t v = 0; v < vectors; v++) {
            accumulators[i][v] = vdupq_n_f32(0);
            __builtin_prefetch(tile->c + i * tile->c_row_stride + v * LANES);
        }
    }

    for (int64_t p = 0; p < tile->depth; p++) {
        float32x4_t b[VECTORS];
        GR_UNROLL
        for (int64_t v = 0; v < vectors; v++)
            b[v] = vld1q_f32(tile->b + p * tile->b_step + v * LANES);
        GR_UNROLL
        for (int64_t i = 0; i < rows; i++) {
            float a = tile->a[i * tile->a_row_stride + p * tile->a_step];
            GR_UNROLL
            for (int64_t v = 0; v < vectors; v++)
                accumulators[i][v] = vfmaq_n_f32(accumulators[i][v], b[v], a);
        }
    }

    // A store might change *tile, for all that the compiler knows, so work from a copy.
    const gr_micro_tile t = *tile;
    GR_UNROLL
    for (int64_t i = 0; i < rows; i++) {
        GR_UNROLL
        for (int64_t v = 0; v < vectors; v++) {
            float *c = t.c + i * t.c_row_stride + v * LANES;
            float32x4_t result = vmulq_n_f32(accumulators[i][v], t.alpha);
            if (t.beta != 0)
                result = vfmaq_n_f32(result, vld1q_f32(c), t.beta);
            vst1q_f32(c, result);
        }
    }
}

GR_INLINE void multiply_rows(const gr_micro_tile *tile, int64_t rows) {
    if (tile->columns / LANES == 1)
        multiply_shape(tile, rows, 1);
    else if (tile->columns / LANES == 2)
        multiply_shape(tile, rows, 2);
    else if (tile->columns / LANES == 3)
        multiply_shape(tile, rows, 3);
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

const gr_gemm_kernel gr_neon_kernel = {
    .multiply = multiply,
    .streams = &gr_portable_streams,
    .lanes = LANES,
    .tile_rows = ROWS,
    .tile_columns = COLUMNS,
    .block_depth = 256,
    .block_columns = 256,
    .block_rows = 48,
};
#endif
