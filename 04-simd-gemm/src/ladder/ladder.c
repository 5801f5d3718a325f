// The table of rungs, which drives the tests, the benchmarks and the example.
#include "ladder/ladder.h"

#include "gemm/parts.h"

const gr_cpu_rung gr_cpu_ladder[] = {
#define RUNG(text, function, size) {{.name = (text), .largest_size = (size)}, gr_rung_##function},
#include "ladder/rungs.h"
#undef RUNG
};
const int gr_cpu_ladder_length = sizeof gr_cpu_ladder / sizeof gr_cpu_ladder[0];

bool gr_rung_begin(const gr_gemm_problem *g) {
    gr_scale_matrix((gr_output_matrix){g->c, g->n, 1}, g->m, g->n, g->beta);
    return g->m > 0 && g->n > 0 && g->k > 0 && g->alpha != 0;
}
