// The product of f32 rows and weights in one of backend/weight_format.h's formats, as they lie.
#pragma once

#include "gemm/gemm.h"
#include "weights/weight_kernel.h"

// C = alpha·A·B + beta·C, where m, n and k are at least 1. With beta = 0, C is not read.
// The rows of A and C are contiguous. So are the columns of B, each of whole blocks: B is the
// transpose of a layer's weights. For a quantized format, A is first rounded to 8 bits.
typedef struct gr_weight_gemm {
    int64_t m, n, k;
    float alpha, beta;
    const float *a; // m × k
    int64_t a_row_stride;
    gr_weight_format format; // not plain
    const void *b;           // k × n
    int64_t column_bytes;    // from one column of B to the next
    float *c;                // m × n
    int64_t c_row_stride;
    gr_tile_done *tile_done; // may be NULL
    void *context;           // for `tile_done`
} gr_weight_gemm;

// Uses threads and fails as gr_gemm_run does. A row of C has the same bits whatever the number of
// threads, and whatever other rows are multiplied with it.
bool gr_weight_gemm_run(const gr_weight_gemm *gemm, gr_error *error);

// The same with a given kernel, on at most `threads` threads.
bool gr_weight_gemm_run_with(const gr_weight_gemm *gemm, const gr_weight_kernel *kernel,
                             int threads, gr_error *error);
