// The micro-kernel for any processor, with no intrinsics. Its 4 × 8 tile fits the 16 registers
// that every x86-64 has.
#include "kernel.h"
#include "quad.h"

enum { LANES = 4, ROWS = 4, VECTORS = 2, COLUMNS = VECTORS * LANES };

GR_INLINE void multiply_shape(const gr_micro_tile *tile, int64_t rows, int64_t vectors) {
    gr_quad accumulators[ROWS][VECTORS];
    GR_UNROLL
    for (int64_t i = 0; i < rows; i++) {
        GR_UNROLL
        for (int64_t v = 0; v < vectors; v++) {
            accumulators[i][v] = (gr_quad){0};
            __builtin_prefetch(tile->c + i * tile->c_row_stride + v * LANES);
        }
    }

    for (int64_t p = 0; p < tile->depth; p++) {
        gr_quad b[VECTORS];
        GR_UNROLL
        for (int64_t v = 0; v < vectors; v++)
            b[v] = gr_load_quad(tile->b + p * tile->b_step + v * LANES);
        GR_UNROLL
        for (int64_t i = 0; i < rows; i++) {
            float a = tile->a[i * tile->a_row_stride + p * tile->a_step];
            GR_UNROLL
            for (int64_t v = 0; v < vectors; v++)
                accumulators[i][v] = a * b[v] + accumulators[i][v];
        }
    }

    // A store might change *tile, for all that the compiler knows, so work from a copy.
    const gr_micro_tile t = *tile;
    GR_UNROLL
    for (int64_t i = 0; i < rows; i++) {
        GR_UNROLL
        for (int64_t v = 0; v < vectors; v++) {
            float *c = t.c + i * t.c_row_stride + v * LANES;
            gr_quad result = t.alpha * accumulators[i][v];
            if (t.beta != 0)
                result += t.beta * gr_load_quad(c);
            gr_store_quad(c, result);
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
    else if (tile->rows == 3)
        multiply_rows(tile, 3);
    else if (tile->rows == 2)
        multiply_rows(tile, 2);
    else
        multiply_rows(tile, 1);
}

const gr_gemm_kernel gr_portable_kernel = {
    .multiply = multiply,
    .streams = &gr_portable_streams,
    .lanes = LANES,
    .tile_rows = ROWS,
    .tile_columns = COLUMNS,
    .block_depth = 256,
    .block_columns = 128,
    .block_rows = 48,
};
