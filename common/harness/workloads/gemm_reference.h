// Holds the result of a GEMM to f64.
#pragma once

#include "harness/stage.h"

// `problem->c` is the result and `old_c` what it held before. Every element is covered, yet a large
// product costs little more than reading its matrices; `*max_error` then comes from sampled rows.
bool gr_gemm_verify(const gr_gemm_problem *problem, const float *old_c, double *max_error,
                    gr_error *error);
