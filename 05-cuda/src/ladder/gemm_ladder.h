// The SGEMM ladder: one table, which drives the tests, the benchmarks and the lesson.
#pragma once

#include "gemm/product.h"

typedef struct gr_cuda_gemm_rung {
    const char *name;
    // Below the top, a rung is one kernel on a grid of square tiles.
    gr_cuda_kernel kernel;
    int64_t tile_side, threads[2];
    gr_cuda_path path; // at the top, where there is no one kernel
} gr_cuda_gemm_rung;

extern const gr_cuda_gemm_rung gr_cuda_gemm_ladder[];
extern const int gr_cuda_gemm_ladder_length;

gr_cuda_product gr_cuda_dense_product(const gr_cuda_gemm *problem);

// Queues the product, for any sizes, alpha and beta.
bool gr_cuda_run_gemm_rung(gr_cuda_device *device, const gr_cuda_gemm_rung *rung,
                           gr_cuda_gemm problem, gr_error *error);
