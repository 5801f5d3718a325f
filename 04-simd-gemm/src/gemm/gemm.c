// The matrix product over strided matrices.
#include "gemm/gemm.h"

bool gr_gemm_run(const gr_gemm *g, gr_error *error) {
    (void)error;
    for (int64_t i = 0; i < g->m; i++)
        for (int64_t j = 0; j < g->n; j++) {
            float sum = 0;
            for (int64_t p = 0; g->alpha != 0 && p < g->k; p++)
                sum += g->a.data[i * g->a.row_stride + p * g->a.column_stride] *
                       g->b.data[p * g->b.row_stride + j * g->b.column_stride];
            float *c = &g->c.data[i * g->c.row_stride + j * g->c.column_stride];
            *c = g->alpha * sum + (g->beta == 0 ? 0 : g->beta * *c);
        }
    if (g->tile_done && g->m > 0 && g->n > 0)
        g->tile_done(g->context, 0, 0, g->m, g->n);
    return true;
}
