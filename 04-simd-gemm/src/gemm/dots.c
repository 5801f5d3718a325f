// Products where A has a few dozen rows at most, and both operands are contiguous along the depth,
// as in x·Wᵀ for a small batch. Packing would transpose all of B to use it only a few times, so the
// vectors run along the depth instead, and each element of C is a dot product.
#include "gemm/parts.h"

enum {
    BLOCK_COLUMNS = 64, // of C, finished at a time
    BLOCK_DEPTH = 1024, // the lines of one tile stay in the L1 cache while A goes by
};

static void store_dots(const gr_gemm *g, const float *dots, gr_range rows, gr_range columns,
                       float beta) {
    const gr_output_matrix c = g->c;
    const float alpha = g->alpha;
    for (int64_t i = rows.begin; i < rows.end; i++, dots += GR_DOT_LINES)
        for (int64_t j = columns.begin; j < columns.end; j++) {
            float *element = c.data + i * c.row_stride + j * c.column_stride;
            float product = alpha * dots[j - columns.begin];
            *element = beta == 0 ? product : product + beta * *element;
        }
}

// Multiplies all of A by up to GR_DOT_LINES columns of B, from depth `from` on.
static void multiply_lines(const gr_gemm *g, const gr_dot_kernel *kernel, gr_range columns,
                           int64_t from, int64_t height) {
    gr_dot_tile tile = {.depth = gr_smaller(BLOCK_DEPTH, g->k - from),
                        .a_row_stride = g->a.row_stride};
    for (int64_t j = 0; j < GR_DOT_LINES; j++) // a spare line repeats the last column
        tile.lines[j] =
            gr_matrix_from(g->b, from, gr_smaller(columns.begin + j, columns.end - 1)).data;
    if (columns.end + GR_DOT_LINES <= g->n)
        tile.ahead = GR_DOT_LINES * g->b.column_stride;

    for (int64_t row = 0; row < g->m; row += height) {
        float dots[GR_MAX_DOT_ROWS * GR_DOT_LINES];
        tile.rows = gr_smaller(height, g->m - row);
        tile.a = gr_matrix_from(g->a, row, from).data;
        kernel->multiply(&tile, dots);
        store_dots(g, dots, (gr_range){row, row + tile.rows}, columns, from == 0 ? g->beta : 1);
    }
}

// NOLINTNEXTLINE(readability-non-const-parameter): the type is gr_gemm_method
void gr_gemm_dots(const gr_gemm *g, const gr_gemm_kernel *kernel, float *workspace) {
    (void)workspace;
    int64_t height = gr_even_size(g->m, kernel->dots->tile_rows, 1);
    for (int64_t first = 0; first < g->n; first += BLOCK_COLUMNS) {
        int64_t last = gr_smaller(first + BLOCK_COLUMNS, g->n);
        for (int64_t from = 0; from < g->k; from += BLOCK_DEPTH)
            for (int64_t j = first; j < last; j += GR_DOT_LINES)
                multiply_lines(g, kernel->dots, (gr_range){j, gr_smaller(j + GR_DOT_LINES, last)},
                               from, height);
        if (g->tile_done)
            g->tile_done(g->context, 0, first, g->m, last - first);
    }
}
