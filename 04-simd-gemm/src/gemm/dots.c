// Products where A has a few dozen rows at most, and both operands are contiguous along the depth,
// as in x·Wᵀ for a small batch. Packing would transpose all of B to use it only a few times, so the
// vectors run along the depth instead, and each element of C is a dot product.
#include "gemm/parts.h"

enum {
    BLOCK_COLUMNS = 256, // of C, finished at a time
    BLOCK_DEPTH = 1024,  // the lines of one tile stay in the L1 cache while A goes by
};

// The columns of one tile: `count` of them, `step` apart.
typedef struct tile_columns {
    int64_t first, step, count;
} tile_columns;

static void store_dots(const gr_gemm *g, const float *dots, gr_range rows, tile_columns columns,
                       float beta) {
    const gr_output_matrix c = g->c;
    const float alpha = g->alpha;
    for (int64_t i = rows.begin; i < rows.end; i++, dots += GR_DOT_LINES)
        for (int64_t j = 0; j < columns.count; j++) {
            float *element =
                c.data + i * c.row_stride + (columns.first + j * columns.step) * c.column_stride;
            float product = alpha * dots[j];
            *element = beta == 0 ? product : product + beta * *element;
        }
}

// Multiplies all of A by up to GR_DOT_LINES columns of B, from depth `from` on.
static void multiply_lines(const gr_gemm *g, const gr_dot_kernel *kernel, tile_columns columns,
                           int64_t from, int64_t height) {
    gr_dot_tile tile = {.depth = gr_smaller(BLOCK_DEPTH, g->k - from),
                        .a_row_stride = g->a.row_stride};
    for (int64_t j = 0; j < GR_DOT_LINES; j++) { // a spare line repeats the last column
        int64_t column = columns.first + gr_smaller(j, columns.count - 1) * columns.step;
        tile.lines[j] = gr_matrix_from(g->b, from, column).data;
    }

    for (int64_t row = 0; row < g->m; row += height) {
        float dots[GR_MAX_DOT_ROWS * GR_DOT_LINES];
        tile.rows = gr_smaller(height, g->m - row);
        tile.a = gr_matrix_from(g->a, row, from).data;
        kernel->multiply(&tile, dots);
        store_dots(g, dots, (gr_range){row, row + tile.rows}, columns, from == 0 ? g->beta : 1);
    }
}

// Each of a tile's lines takes its own run of the block's columns. From one tile to the next it
// then reads on through memory, which the processor's prefetcher follows.
static void multiply_block(const gr_gemm *g, const gr_dot_kernel *kernel, gr_range block) {
    int64_t height = gr_even_size(g->m, kernel->tile_rows, 1);
    int64_t run = gr_divide_up(block.end - block.begin, GR_DOT_LINES);
    for (int64_t from = 0; from < g->k; from += BLOCK_DEPTH)
        for (int64_t j = block.begin; j < block.begin + run; j++) {
            tile_columns columns = {j, run, GR_DOT_LINES};
            while (j + (columns.count - 1) * run >= block.end)
                columns.count--;
            multiply_lines(g, kernel, columns, from, height);
        }
}

// NOLINTNEXTLINE(readability-non-const-parameter): the type is gr_gemm_method
void gr_gemm_dots(const gr_gemm *g, const gr_gemm_kernel *kernel, float *workspace) {
    (void)workspace;
    for (int64_t first = 0; first < g->n; first += BLOCK_COLUMNS) {
        int64_t last = gr_smaller(first + BLOCK_COLUMNS, g->n);
        multiply_block(g, kernel->dots, (gr_range){first, last});
        if (g->tile_done)
            g->tile_done(g->context, 0, first, g->m, last - first);
    }
}
