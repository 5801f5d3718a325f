// What the GEMM kernels are given. The host, in C, and the kernels both include this.
#pragma once

#include "gpu/batch.h"
#include "pointer.h"

#include <gradus/types.h>

// C = alpha·A·B + beta·C on dense row-major matrices. With beta = 0, C is not read.
typedef struct gr_cuda_gemm {
    int64_t m, n, k;
    float alpha, beta;
    GR_DEVICE_POINTER(const float) a;
    GR_DEVICE_POINTER(const float) b;
    GR_DEVICE_POINTER(float) c;
} gr_cuda_gemm;

// The top rung takes more: any strides, and a batch of products.

enum { GR_CUDA_EPILOGUE_WORDS = 48 };

// A and B are alike: each is a row of "lines" of k elements, A's rows and B's columns. Strides
// count elements.
typedef struct gr_cuda_operand {
    GR_DEVICE_POINTER(const float) start;
    int64_t line_stride, depth_stride, batch_strides[GR_BATCH_AXES];
} gr_cuda_operand;

typedef struct gr_cuda_product {
    int64_t m, n, k;
    float alpha, beta;
    gr_gpu_batch batch;
    gr_cuda_operand a, b;
    int b_format; // a gr_weight_format. Unless it is plain, B's line stride counts bytes.
    GR_DEVICE_POINTER(void) c;
    gr_dtype c_dtype;
    int64_t c_row_stride, c_column_stride, c_batch_strides[GR_BATCH_AXES];
    int c_takes_vectors; // four neighbours in a row of C, from a multiple of four, are one vector
    // For an epilogue: whether C is the transpose of the caller's, and the epilogue's own
    // arguments.
    int transposed;
    int64_t words[GR_CUDA_EPILOGUE_WORDS];
} gr_cuda_product;

// Copies an operand to dense f32, rounded to `precision`. Each of the batch's matrices becomes
// `outer` rows of `padded` elements, of which the first `inner` are the source's and the rest are
// 0.
typedef struct gr_cuda_packing {
    gr_gpu_batch batch;
    GR_DEVICE_POINTER(const void) source;
    gr_dtype dtype;
    gr_precision precision;
    int64_t outer_stride, inner_stride, batch_strides[GR_BATCH_AXES];
    int64_t outer, inner, padded;
    GR_DEVICE_POINTER(float) target;
} gr_cuda_packing;
