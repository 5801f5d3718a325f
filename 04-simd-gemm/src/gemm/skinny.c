// Products where A has only a few rows. Packing B would cost more than multiplying by it, so B is
// read once, in place, along whichever direction is contiguous.
#include "gemm/parts.h"

#include <string.h>

enum {
    BLOCK_COLUMNS = 4096, // of C, summed at a time
    BLOCK_DEPTH = 4096,   // of A, gathered at a time
};

// The sums are a dense m × BLOCK_COLUMNS matrix that starts at zero.
typedef struct b_slab {
    gr_matrix b;
    int64_t columns;
    float *sums;
} b_slab;

// B's rows are contiguous: a row of C is their weighted sum.
static void add_rows_of_b(const gr_gemm *g, const gr_stream_kernel *streams, b_slab slab) {
    static const float zeros[BLOCK_COLUMNS];
    for (int64_t p = 0; p < g->k; p += GR_STREAMS) {
        int64_t count = gr_smaller(GR_STREAMS, g->k - p);
        const float *lines[GR_STREAMS];
        for (int64_t s = 0; s < GR_STREAMS; s++)
            lines[s] = s < count ? gr_matrix_from(slab.b, p + s, 0).data : zeros;
        for (int64_t i = 0; i < g->m; i++) {
            float weights[GR_STREAMS] = {0};
            for (int64_t s = 0; s < count; s++)
                weights[s] = *gr_matrix_from(g->a, i, p + s).data;
            streams->accumulate(lines, weights, slab.columns, slab.sums + i * BLOCK_COLUMNS);
        }
    }
}

// Rows of A, from column `from` on, made contiguous if they are not.
static gr_matrix gather_a(const gr_gemm *g, int64_t from, int64_t depth, float *memory) {
    if (g->a.column_stride == 1)
        return gr_matrix_from(g->a, 0, from);
    for (int64_t i = 0; i < g->m; i++)
        for (int64_t p = 0; p < depth; p++)
            memory[i * depth + p] = *gr_matrix_from(g->a, i, from + p).data;
    return (gr_matrix){memory, depth, 1};
}

// B's columns are contiguous: an element of C is a dot product with one of them. Each stream
// takes its own run of columns, so that it reads on through memory from one call to the next.
static void dot_columns_of_b(const gr_gemm *g, const gr_stream_kernel *streams, b_slab slab,
                             float *memory) {
    int64_t run = gr_divide_up(slab.columns, GR_STREAMS);
    for (int64_t from = 0; from < g->k; from += BLOCK_DEPTH) {
        int64_t depth = gr_smaller(BLOCK_DEPTH, g->k - from);
        gr_matrix a = gather_a(g, from, depth, memory);
        for (int64_t j = 0; j < run; j++) {
            const float *lines[GR_STREAMS];
            for (int64_t s = 0; s < GR_STREAMS; s++) // a spare stream repeats the last column
                lines[s] =
                    gr_matrix_from(slab.b, from, gr_smaller(s * run + j, slab.columns - 1)).data;
            for (int64_t i = 0; i < g->m; i++) {
                float dots[GR_STREAMS];
                streams->dot(lines, gr_matrix_from(a, i, 0).data, depth, dots);
                for (int64_t s = 0; s < GR_STREAMS && s * run + j < slab.columns; s++)
                    slab.sums[i * BLOCK_COLUMNS + s * run + j] += dots[s];
            }
        }
    }
}

static void store_sums(const gr_gemm *g, int64_t column, b_slab slab) {
    float alpha = g->alpha, beta = g->beta;
    for (int64_t i = 0; i < g->m; i++)
        for (int64_t j = 0; j < slab.columns; j++) {
            float *c = g->c.data + i * g->c.row_stride + (column + j) * g->c.column_stride;
            float product = alpha * slab.sums[i * BLOCK_COLUMNS + j];
            *c = beta == 0 ? product : product + beta * *c;
        }
}

void gr_gemm_skinny(const gr_gemm *g, const gr_gemm_kernel *kernel, float *workspace) {
    for (int64_t column = 0; column < g->n; column += BLOCK_COLUMNS) {
        b_slab slab = {gr_matrix_from(g->b, 0, column), gr_smaller(BLOCK_COLUMNS, g->n - column),
                       workspace};
        for (int64_t i = 0; i < g->m; i++)
            memset(slab.sums + i * BLOCK_COLUMNS, 0, (size_t)slab.columns * sizeof(float));
        if (g->b.row_stride == 1)
            dot_columns_of_b(g, kernel->streams, slab, workspace + g->m * BLOCK_COLUMNS);
        else
            add_rows_of_b(g, kernel->streams, slab);
        store_sums(g, column, slab);
        if (g->tile_done)
            g->tile_done(g->context, 0, column, g->m, slab.columns);
    }
}
