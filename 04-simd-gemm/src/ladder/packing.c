// Each block of B is first copied into the order in which the micro-kernel reads it.
#include "ladder/ladder.h"

#include "gemm/parts.h"

static void multiply_block(const gr_gemm_problem *g, const gr_gemm_kernel *kernel, int64_t from,
                           int64_t depth, int64_t column, int64_t columns, float *panels) {
    gr_matrix block = {g->b + from * g->n + column, g->n, 1};
    gr_pack_panels(block, depth, columns, kernel->tile_columns, panels);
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
                .b = panels + j * depth,
                .b_step = kernel->tile_columns,
                .c = g->c + i * g->n + column + j,
                .c_row_stride = g->n,
            };
            gr_multiply_tile(kernel, &tile, 1); // the last panel's zeros make whole vectors
        }
}

bool gr_rung_packing(const gr_gemm_problem *g, gr_error *error) {
    float *panels = gr_thread_workspace();
    if (!panels)
        return gr_fail(error, GR_NO_MEMORY, "out of memory for a matrix product");
    if (!gr_rung_begin(g))
        return true;
    const gr_gemm_kernel *kernel = gr_gemm_kernel_for(gr_best_isa());
    for (int64_t column = 0; column < g->n; column += kernel->block_columns)
        for (int64_t from = 0; from < g->k; from += kernel->block_depth)
            multiply_block(g, kernel, from, gr_smaller(kernel->block_depth, g->k - from), column,
                           gr_smaller(kernel->block_columns, g->n - column), panels);
    return true;
}
