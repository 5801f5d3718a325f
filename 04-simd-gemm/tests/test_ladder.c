// Every rung that the stage offers, on shapes that cross its edges.
#include "product.h"

#include "base/testing.h"
#include "ladder/ladder.h"
#include "simd_gemm_stage.h"

static void run_rung(int index, const gr_gemm *g) {
    gr_gemm_problem problem = {g->m,    g->n,      g->k,      g->alpha,
                               g->beta, g->a.data, g->b.data, g->c.data};
    gr_error error = {0};
    gr_job *job = gr_simd_gemm_stage.start_gemm("cpu", index, &problem, &error);
    assert_non_null(job);
    assert_true(job->run(job, &error));
    job->destroy(job);
}

static int count_rungs(void) {
    gr_rung_info info;
    int count = 0;
    while (gr_simd_gemm_stage.rung("cpu", count, &info))
        count++;
    assert_in_range(count, gr_cpu_ladder_length, gr_cpu_ladder_length + 1);
    return count;
}

// With alpha = 0, A and B are NaN. With beta = 0, C is.
TEST(every_rung_is_right_on_every_shape) {
    const int64_t sizes[][3] = {{1, 1, 1},     {6, 16, 8},    {7, 17, 9},    {1, 100, 30},
                                {100, 1, 30},  {0, 5, 5},     {5, 0, 5},     {5, 5, 0},
                                {13, 1100, 9}, {50, 29, 530}, {23, 409, 401}};
    const float scales[][2] = {{1, 0}, {-1.5F, 0.5F}, {0, 2}, {0, 0}};
    for (int rung = 0; rung < count_rungs(); rung++)
        for (size_t i = 0; i < GR_COUNT(sizes); i++)
            for (size_t j = 0; j < GR_COUNT(scales); j++) {
                product p =
                    product_make((product_case){sizes[i][0], sizes[i][1], sizes[i][2], scales[j][0],
                                                scales[j][1], DENSE, DENSE, DENSE});
                run_rung(rung, &p.gemm);
                if (!product_is_right(&p))
                    fail_msg("rung %d is wrong", rung);
                product_free(&p);
            }
}

TEST(ones_over_nan_give_exactly_the_depth) {
    enum { M = 33, N = 35, K = 17 };
    for (int rung = 0; rung < count_rungs(); rung++) {
        product p = product_make((product_case){M, N, K, 1, 0, DENSE, DENSE, DENSE});
        for (int i = 0; i < M * K; i++)
            p.a_memory[i] = 1;
        for (int i = 0; i < K * N; i++)
            p.b_memory[i] = 1;
        run_rung(rung, &p.gemm);
        for (int i = 0; i < M * N; i++)
            assert_close(p.gemm.c.data[i], K, 0);
        assert_true(product_is_right(&p));
        product_free(&p);
    }
}

TEST(a_rung_that_is_not_there_is_refused) {
    gr_error error = {0};
    assert_null(gr_simd_gemm_stage.start_gemm("cpu", 99, &(gr_gemm_problem){0}, &error));
    assert_contains(error.message, "no rung 99");
}
