// gr_sgemm against the BLAS contract.
#include <gradus/sgemm.h>

#include "product.h"

#include "base/testing.h"

#include <limits.h>
#include <math.h>
#include <sys/mman.h>

enum { ROW = GR_ROW_MAJOR, COLUMN = GR_COLUMN_MAJOR, NO = GR_NO_TRANSPOSE, YES = GR_TRANSPOSE };

TEST(a_product_by_hand) {
    const float a[] = {1, 2, 3, 4, 5, 6}, b[] = {7, 8, 9, 10, 11, 12};
    float c[4];
    assert_int_equal(gr_sgemm(101, 111, 111, 2, 2, 3, 1, a, 3, b, 2, 0, c, 2), GR_OK);
    assert_memory_equal(c, ((float[]){58, 64, 139, 154}), sizeof c);
    assert_int_equal(gr_sgemm(102, 111, 111, 2, 2, 3, 1, a, 2, b, 3, 0, c, 2), GR_OK);
    assert_memory_equal(c, ((float[]){76, 100, 103, 136}), sizeof c);
    assert_int_equal(gr_sgemm(101, 112, 113, 2, 2, 3, 2, a, 2, b, 3, -1, c, 2), GR_OK);
    assert_memory_equal(c, ((float[]){76, 106, 97, 136}), sizeof c);
}

static layout stored(int order, int transpose) {
    return (order == ROW) == (transpose == NO) ? PADDED : TRANSPOSED;
}

static int leading(int64_t row_stride, int64_t column_stride) {
    return (int)(row_stride == 1 ? column_stride : row_stride);
}

static void check(int order, int transpose_a, int transpose_b, const int *size,
                  const float *scale) {
    product p = product_make((product_case){size[0], size[1], size[2], scale[0], scale[1],
                                            stored(order, transpose_a), stored(order, transpose_b),
                                            stored(order, NO)});
    const gr_gemm *g = &p.gemm;
    assert_int_equal(gr_sgemm(order, transpose_a, transpose_b, size[0], size[1], size[2], g->alpha,
                              g->a.data, leading(g->a.row_stride, g->a.column_stride), g->b.data,
                              leading(g->b.row_stride, g->b.column_stride), g->beta, g->c.data,
                              leading(g->c.row_stride, g->c.column_stride)),
                     GR_OK);
    assert_true(product_is_right(&p));
    product_free(&p);
}

TEST(every_layout_transpose_and_scale) {
    const int sizes[][3] = {{1, 1, 1},  {7, 5, 3}, {33, 35, 17}, {1, 70, 40}, {70, 1, 40},
                            {20, 9, 1}, {0, 4, 4}, {4, 0, 4},    {4, 4, 0},   {61, 50, 270}};
    const float scales[][2] = {{1, 0}, {1, 1}, {-0.5F, 3}, {0, 2}, {0, 0}, {0, 1}};
    for (int order = ROW; order <= COLUMN; order++)
        for (int a = NO; a <= GR_CONJUGATE_TRANSPOSE; a++)
            for (int b = NO; b <= GR_CONJUGATE_TRANSPOSE; b++)
                for (size_t i = 0; i < GR_COUNT(sizes); i++)
                    for (size_t j = 0; j < GR_COUNT(scales); j++)
                        check(order, a, b, sizes[i], scales[j]);
}

TEST(what_is_not_touched_may_be_null) {
    float c[] = {1, 2};
    assert_int_equal(gr_sgemm(ROW, NO, NO, 1, 2, 3, 0, NULL, 3, NULL, 2, 2, c, 2), GR_OK);
    assert_int_equal(gr_sgemm(ROW, NO, NO, 1, 2, 0, NAN, NULL, 1, NULL, 2, 2, c, 2), GR_OK);
    assert_memory_equal(c, ((float[]){4, 8}), sizeof c);
    assert_int_equal(gr_sgemm(ROW, NO, NO, 0, 2, 3, 1, NULL, 3, NULL, 2, 0, NULL, 2), GR_OK);
}

// Zeros pad the edges of a tile, and an infinity times one of those must not reach C.
TEST(an_infinity_spoils_only_its_own_row) {
    enum { N = 35, K = 19, MOST_ROWS = 9 };
    float a[MOST_ROWS * K], b[K * N], c[MOST_ROWS * N];
    for (size_t i = 0; i < GR_COUNT(a); i++)
        a[i] = i == K - 1 ? INFINITY : 1;
    for (size_t i = 0; i < GR_COUNT(b); i++)
        b[i] = 1;
    for (int m = 1; m <= MOST_ROWS; m++)
        for (int transpose = NO; transpose <= YES; transpose++) {
            int ldb = transpose == NO ? N : K;
            assert_int_equal(gr_sgemm(ROW, NO, transpose, m, N, K, 1, a, K, b, ldb, 0, c, N), 0);
            for (int i = 0; i < m * N; i++)
                assert_close(c[i], i < N ? INFINITY : K, 0);
        }
}

TEST(offsets_beyond_32_bits) {
    size_t stride = INT_MAX, bytes = (2 * stride + 16) * sizeof(float);
    float *x = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (x == MAP_FAILED)
        skip();
    for (size_t i = 0; i < 3; i++)
        for (size_t j = 0; j < 3; j++)
            x[i * stride + j] = (float)(i + 1);
    assert_int_equal(gr_sgemm(ROW, NO, NO, 3, 3, 3, 1, x, INT_MAX, x, INT_MAX, 0, x + 8, INT_MAX),
                     GR_OK);
    for (size_t i = 0; i < 3; i++)
        assert_close(x[i * stride + 10], 6.0 * (double)(i + 1), 0);
    munmap(x, bytes);
}

static void assert_refused(int status, const char *cause) {
    assert_int_equal(status, GR_INVALID);
    assert_contains(gr_sgemm_error(), cause);
}

TEST(a_wrong_argument_is_named_and_c_is_kept) {
    const float x[12] = {0};
    float c[] = {1, 2, 3, 4, 5, 6};
    assert_refused(gr_sgemm(0, NO, NO, 2, 3, 4, 1, x, 4, x, 3, 0, c, 3), "layout is 0");
    assert_refused(gr_sgemm(ROW, 'N', NO, 2, 3, 4, 1, x, 4, x, 3, 0, c, 3), "transpose_a is 78");
    assert_refused(gr_sgemm(ROW, NO, 114, 2, 3, 4, 1, x, 4, x, 3, 0, c, 3), "transpose_b is 114");
    assert_refused(gr_sgemm(ROW, NO, NO, -2, 3, 4, 1, x, 4, x, 3, 0, c, 3), "m = -2");
    assert_refused(gr_sgemm(ROW, NO, NO, 2, -3, 4, 1, x, 4, x, 3, 0, c, 3), "n = -3");
    assert_refused(gr_sgemm(ROW, NO, NO, 2, 3, -4, 1, x, 4, x, 3, 0, c, 3), "k = -4");
    assert_refused(gr_sgemm(ROW, NO, NO, 2, 3, 4, 1, x, 3, x, 3, 0, c, 3),
                   "lda is 3, but must be at least 4");
    assert_refused(gr_sgemm(ROW, NO, YES, 2, 3, 4, 1, x, 4, x, 3, 0, c, 3),
                   "ldb is 3, but must be at least 4");
    assert_refused(gr_sgemm(COLUMN, NO, NO, 2, 3, 4, 1, x, 2, x, 4, 0, c, 1),
                   "ldc is 1, but must be at least 2");
    assert_refused(gr_sgemm(ROW, NO, NO, 2, 3, 0, 1, x, 0, x, 3, 0, c, 3),
                   "lda is 0, but must be at least 1");
    assert_refused(gr_sgemm(ROW, NO, NO, 2, 3, 4, 1, NULL, 4, x, 3, 0, c, 3), "a is NULL");
    assert_refused(gr_sgemm(ROW, NO, NO, 2, 3, 4, 1, x, 4, NULL, 3, 0, c, 3), "b is NULL");
    assert_refused(gr_sgemm(ROW, NO, NO, 2, 3, 4, 1, x, 4, x, 3, 0, NULL, 3), "c is NULL");
    assert_memory_equal(c, ((float[]){1, 2, 3, 4, 5, 6}), sizeof c);

    assert_int_equal(gr_sgemm(ROW, NO, NO, 2, 3, 4, 1, x, 4, x, 3, 0, c, 3), GR_OK);
    assert_string_equal(gr_sgemm_error(), "");
}
