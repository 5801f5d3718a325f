// The table of rungs, which drives the tests, the benchmarks and the example.
#include "ladder/ladder.h"

#include "gemm/parts.h"

const gr_cpu_rung gr_cpu_ladder[] = {
    {{.name = "naive", .largest_size = 512}, gr_rung_naive},
    {{.name = "loop-order", .largest_size = 1024}, gr_rung_loop_order},
    {{.name = "cache-blocking", .largest_size = 1024}, gr_rung_cache_blocking},
    {{.name = "simd", .largest_size = 2048}, gr_rung_simd},
    {{.name = "packing", .largest_size = 2048}, gr_rung_packing},
    {{.name = "threads", .largest_size = 4096}, gr_rung_threads},
    {{.name = "tuned", .largest_size = 4096}, gr_rung_tuned},
};
const int gr_cpu_ladder_length = sizeof gr_cpu_ladder / sizeof gr_cpu_ladder[0];

bool gr_rung_begin(const gr_gemm_problem *g) {
    gr_scale_matrix((gr_output_matrix){g->c, g->n, 1}, g->m, g->n, g->beta);
    return g->m > 0 && g->n > 0 && g->k > 0 && g->alpha != 0;
}
