// B is cut into blocks that fit the cache, and all of A uses one block before the next is read.
#include "ladder/ladder.h"

#include "gemm/parts.h"

enum { BLOCK_DEPTH = 64, BLOCK_COLUMNS = 1024 };

static void multiply_block(const gr_gemm_problem *g, int64_t from, int64_t depth, int64_t column,
                           int64_t columns) {
    for (int64_t i = 0; i < g->m; i++)
        for (int64_t p = from; p < from + depth; p++) {
            float a = g->alpha * g->a[i * g->k + p];
            for (int64_t j = column; j < column + columns; j++)
                g->c[i * g->n + j] += a * g->b[p * g->n + j];
        }
}

bool gr_rung_cache_blocking(const gr_gemm_problem *g, gr_error *error) {
    (void)error;
    if (!gr_rung_begin(g))
        return true;
    for (int64_t column = 0; column < g->n; column += BLOCK_COLUMNS)
        for (int64_t from = 0; from < g->k; from += BLOCK_DEPTH)
            multiply_block(g, from, gr_smaller(BLOCK_DEPTH, g->k - from), column,
                           gr_smaller(BLOCK_COLUMNS, g->n - column));
    return true;
}
