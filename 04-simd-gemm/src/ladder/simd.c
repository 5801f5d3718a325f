// A micro-kernel keeps a tile of C in vector registers for the whole depth of a block.
#include "ladder/ladder.h"

#include "gemm/parts.h"

static void multiply_block(const gr_gemm_problem *g, const gr_gemm_kernel *kernel, int64_t from,
                           int64_t depth, int64_t column, int64_t columns) {
    for (int64_t i = 0; i < g->m; i += kernel->tile_rows)
        for (int64_t j = 0; j < columns; j += kernel->tile_columns) {
            gr_micro_tile tile = {
                .rows = gr_smaller(kernel->tile_rows, g->m - i),
                .columns = gr_smaller(kernel->tile_columns, columns - j),
                .depth = depth,
                .alpha = g->alpha,
                .beta = 1,
                .a = g->a + i * g->k + from,
                .a_row_stride = g->k,
                .a_step = 1,
                .b = g->b + from * g->n + column + j,
                .b_step = g->n,
                .c = g->c + i * g->n + column + j,
                .c_row_stride = g->n,
            };
            kernel->multiply(&tile);
        }
}

// A vector load in the last few columns would run past the end of B.
static void multiply_leftover(const gr_gemm_problem *g, int64_t column) {
    for (int64_t j = column; j < g->n; j++)
        for (int64_t i = 0; i < g->m; i++) {
            float sum = 0;
            for (int64_t p = 0; p < g->k; p++)
                sum += g->a[i * g->k + p] * g->b[p * g->n + j];
            g->c[i * g->n + j] += g->alpha * sum;
        }
}

bool gr_rung_simd(const gr_gemm_problem *g, gr_error *error) {
    (void)error;
    if (!gr_rung_begin(g))
        return true;
    const gr_gemm_kernel *kernel = gr_gemm_kernel_for(gr_best_isa());
    int64_t n = g->n - g->n % kernel->lanes;
    for (int64_t column = 0; column < n; column += kernel->block_columns)
        for (int64_t from = 0; from < g->k; from += kernel->block_depth)
            multiply_block(g, kernel, from, gr_smaller(kernel->block_depth, g->k - from), column,
                           gr_smaller(kernel->block_columns, n - column));
    multiply_leftover(g, n);
    return true;
}
