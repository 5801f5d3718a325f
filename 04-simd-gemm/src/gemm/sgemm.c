// gr_sgemm: checks the arguments of BLAS and turns them into strides.
#include <gradus/sgemm.h>

#include "gemm/gemm.h"

static _Thread_local gr_error last_error;

// A matrix as the caller describes it. Its shape is that of op(matrix).
typedef struct operand {
    char name;
    int transpose, rows, columns, leading;
    const float *data;
    bool touched;
} operand;

static bool describe(int layout, operand x, gr_matrix *matrix, gr_error *error) {
    if (x.transpose < GR_NO_TRANSPOSE || x.transpose > GR_CONJUGATE_TRANSPOSE)
        return gr_fail(error, GR_INVALID, "transpose_%c is %d, not 111, 112 or 113", x.name,
                       x.transpose);
    bool by_rows = (layout == GR_ROW_MAJOR) == (x.transpose == GR_NO_TRANSPOSE);
    int length = by_rows ? x.columns : x.rows;
    int least = length > 1 ? length : 1;
    if (x.leading < least)
        return gr_fail(error, GR_INVALID, "ld%c is %d, but must be at least %d", x.name, x.leading,
                       least);
    if (x.touched && !x.data)
        return gr_fail(error, GR_INVALID, "%c is NULL", x.name);
    *matrix = by_rows ? (gr_matrix){x.data, x.leading, 1} : (gr_matrix){x.data, 1, x.leading};
    return true;
}

static bool check_shape(int layout, int m, int n, int k, gr_error *error) {
    if (layout != GR_ROW_MAJOR && layout != GR_COLUMN_MAJOR)
        return gr_fail(error, GR_INVALID, "layout is %d, not 101 or 102", layout);
    if (m < 0 || n < 0 || k < 0)
        return gr_fail(error, GR_INVALID, "a size is negative: m = %d, n = %d, k = %d", m, n, k);
    return true;
}

int gr_sgemm(int layout, int transpose_a, int transpose_b, int m, int n, int k, float alpha,
             const float *a, int lda, const float *b, int ldb, float beta, float *c, int ldc) {
    gr_error *error = &last_error;
    error->status = GR_OK;
    error->message[0] = '\0';

    bool writes = m > 0 && n > 0;
    bool reads = writes && k > 0 && alpha != 0;
    gr_gemm gemm = {.m = m, .n = n, .k = k, .alpha = alpha, .beta = beta};
    gr_matrix output = {0};
    if (check_shape(layout, m, n, k, error) &&
        describe(layout, (operand){'a', transpose_a, m, k, lda, a, reads}, &gemm.a, error) &&
        describe(layout, (operand){'b', transpose_b, k, n, ldb, b, reads}, &gemm.b, error) &&
        describe(layout, (operand){'c', GR_NO_TRANSPOSE, m, n, ldc, c, writes}, &output, error)) {
        gemm.c = (gr_output_matrix){c, output.row_stride, output.column_stride};
        gr_gemm_run(&gemm, error);
    }
    return (int)error->status;
}

const char *gr_sgemm_error(void) {
    return last_error.message;
}
