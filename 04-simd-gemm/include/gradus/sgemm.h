// The single-precision matrix product of BLAS.
#pragma once

#include <gradus/api.h>

// These have the values of CblasRowMajor, CblasNoTrans and the rest, which may be passed instead.
enum { GR_ROW_MAJOR = 101, GR_COLUMN_MAJOR = 102 };
enum { GR_NO_TRANSPOSE = 111, GR_TRANSPOSE = 112, GR_CONJUGATE_TRANSPOSE = 113 };

// C = alpha·op(A)·op(B) + beta·C, with the arguments of cblas_sgemm. op(A) is m × k, op(B) is
// k × n and C is m × n. A leading dimension is the distance between the rows of a matrix as it is
// stored (between its columns in GR_COLUMN_MAJOR): at least their length, and at least 1.
//
// With beta = 0, C is not read. With alpha = 0 or k = 0, A and B are not read. A matrix that is not
// touched may be NULL. C must not overlap A or B.
//
// It uses a thread for each core that the program may use, or OMP_NUM_THREADS of them. Their number
// does not change a bit of the result. Several threads may call at once, and so may the child of a
// fork. Each thread that takes part keeps 2 MiB until it exits.
//
// Returns GR_OK; GR_INVALID, with C as it was; or GR_NO_MEMORY, with C undefined.
GR_API int gr_sgemm(int layout, int transpose_a, int transpose_b, int m, int n, int k, float alpha,
                    const float *a, int lda, const float *b, int ldb, float beta, float *c,
                    int ldc);

// Why this thread's last gr_sgemm failed, or "" if it did not. Valid until its next one.
GR_API const char *gr_sgemm_error(void);
