// The tuned f32 matrix product, as the back end and later chapters call it.
#pragma once

#include "base/error.h"

#include <stdint.h>

// Element (i, j) is data[i * row_stride + j * column_stride], so a transpose swaps the strides.
// A stride may be negative and, for an input, zero.
typedef struct gr_matrix {
    const float *data;
    int64_t row_stride, column_stride;
} gr_matrix;

typedef struct gr_output_matrix {
    float *data;
    int64_t row_stride, column_stride;
} gr_output_matrix;

// Told that `rows` × `columns` elements of C, from (row, column) on, are final. They are still in
// the cache, and it may rewrite them. Tiles cover C exactly once, in any order and from several
// threads at a time. It must not start another product.
typedef void gr_tile_done(void *context, int64_t row, int64_t column, int64_t rows,
                          int64_t columns);

// C = alpha·A·B + beta·C. With beta = 0, C is not read; with alpha = 0 or k = 0, A and B are not.
// C overlaps neither A nor B, nor itself.
typedef struct gr_gemm {
    int64_t m, n, k;
    float alpha, beta;
    gr_matrix a;             // m × k
    gr_matrix b;             // k × n
    gr_output_matrix c;      // m × n
    gr_tile_done *tile_done; // may be NULL
    void *context;           // for `tile_done`
} gr_gemm;

// Uses up to gr_thread_count() threads, which is one inside gr_parallel. Their number does not
// change a bit of the result. Several threads may call at once. It fails only if a thread's first
// call finds no memory to pack into, and C is then undefined.
bool gr_gemm_run(const gr_gemm *gemm, gr_error *error);
