// The two inner loops change places, so that the innermost walks along rows of B and C.
#include "ladder/ladder.h"

bool gr_rung_loop_order(const gr_gemm_problem *g, gr_error *error) {
    (void)error;
    if (!gr_rung_begin(g))
        return true;
    for (int64_t i = 0; i < g->m; i++)
        for (int64_t p = 0; p < g->k; p++) {
            float a = g->alpha * g->a[i * g->k + p];
            for (int64_t j = 0; j < g->n; j++)
                g->c[i * g->n + j] += a * g->b[p * g->n + j];
        }
    return true;
}
