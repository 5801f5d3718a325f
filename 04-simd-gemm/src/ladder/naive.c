// The definition: each element of C is a row of A times a column of B.
#include "ladder/ladder.h"

bool gr_rung_naive(const gr_gemm_problem *g, gr_error *error) {
    (void)error;
    if (!gr_rung_begin(g))
        return true;
    for (int64_t i = 0; i < g->m; i++)
        for (int64_t j = 0; j < g->n; j++) {
            float sum = 0;
            for (int64_t p = 0; p < g->k; p++)
                sum += g->a[i * g->k + p] * g->b[p * g->n + j];
            g->c[i * g->n + j] += g->alpha * sum;
        }
    return true;
}
