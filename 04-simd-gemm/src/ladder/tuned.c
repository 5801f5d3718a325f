// The library's product, in src/gemm/: the ideas below, each applied only where the shape repays
// it.
#include "ladder/ladder.h"

#include "gemm/gemm.h"

bool gr_rung_tuned(const gr_gemm_problem *g, gr_error *error) {
    gr_gemm gemm = {
        .m = g->m,
        .n = g->n,
        .k = g->k,
        .alpha = g->alpha,
        .beta = g->beta,
        .a = {g->a, g->k, 1},
        .b = {g->b, g->n, 1},
        .c = {g->c, g->n, 1},
    };
    return gr_gemm_run(&gemm, error);
}
