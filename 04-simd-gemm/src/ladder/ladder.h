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

#define RUNG(text, function, size) gr_host_gemm gr_rung_##function;
#include "ladder/rungs.h"
#undef RUNG

// Every rung starts with C = beta·C, and then adds products to it. Returns whether there are any.
bool gr_rung_begin(const gr_gemm_problem *g);
