// The GEMM ladder: one table, which drives the tests, the benchmarks and the lesson.
#pragma once

#include "vulkan_gemm/product.h"

typedef struct gr_vulkan_gemm_rung {
    const char *name;
    gr_vulkan_gemm_shader tiles; // below the top
    gr_vulkan_path path;         // at the top
} gr_vulkan_gemm_rung;

extern const gr_vulkan_gemm_rung gr_vulkan_gemm_ladder[];
extern const int gr_vulkan_gemm_ladder_length;

// C = alpha·A·B + beta·C on dense row-major matrices. With beta = 0, C is not read; with alpha = 0,
// A and B are not.
typedef struct gr_vulkan_gemm {
    int64_t m, n, k;
    float alpha, beta;
    gr_vulkan_buffer *buffers[3]; // of A, B and C
    size_t offsets[3];            // in bytes
} gr_vulkan_gemm;

bool gr_vulkan_dense_product(const gr_vulkan_gemm *problem, gr_vulkan_product *product,
                             gr_error *error);

bool gr_vulkan_run_gemm_rung(gr_vulkan_device *device, const gr_vulkan_gemm_rung *rung,
                             const gr_vulkan_gemm *problem, gr_error *error);
