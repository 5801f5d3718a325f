// The `gemm` workload: C = alpha·A·B + beta·C, once per rung of a ladder.
#pragma once

#include "harness/workloads/workload.h"

extern const gr_workload gr_gemm_workload;

typedef struct gr_gemm_shape {
    int64_t m, n, k;
    float alpha, beta;
    bool skewed; // the arrays start one float past a cache line
} gr_gemm_shape;

// Runs a rung on random matrices and returns the job if all of C is right, A and B are unchanged
// and no guard was touched. What the rung must not read is NaN. The job owns the matrices.
gr_job *gr_checked_gemm(const gr_target *target, int rung, const gr_gemm_shape *shape,
                        double *max_error, gr_error *error);

// Runs such a job again, whose beta must be 0, and checks it. That is quick if C is as it was.
bool gr_recheck_gemm(gr_job *job, gr_error *error);

// The highest rung that is not a baseline.
int gr_top_gemm_rung(const gr_target *target);

// The benchmark of one rung at m = n = k = `size`, for gr_cases_add.
gr_case gr_gemm_case(const gr_target *target, int rung, int64_t size);

// Checks one rung over a table of awkward shapes, alphas and betas, as large as it can afford.
bool gr_check_rung(const gr_target *target, int rung, gr_error *error);
