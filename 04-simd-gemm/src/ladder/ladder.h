// The GEMM ladder. Each rung adds one idea to the rung below, and is right on every shape.
#pragma once

#include "harness/stage.h"

typedef struct gr_cpu_rung {
    gr_rung_info info;
    gr_host_gemm *multiply;
} gr_cpu_rung;

// Lowest first.
extern const gr_cpu_rung gr_cpu_ladder[];
extern const int gr_cpu_ladder_length;

gr_host_gemm gr_rung_naive, gr_rung_loop_order, gr_rung_cache_blocking, gr_rung_simd,
    gr_rung_packing, gr_rung_threads, gr_rung_tuned;

// Every rung starts with C = beta·C, and then adds products to it. Returns whether there are any.
bool gr_rung_begin(const gr_gemm_problem *g);
