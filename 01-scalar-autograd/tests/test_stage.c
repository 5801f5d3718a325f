// The `gradient` and `gemm` workloads.
#include "scalar_stage.h"

#include "base/alloc.h"
#include "base/testing.h"

#include <math.h>

// Returns how many allocations the run made.
static uint64_t run_once(gr_job *job) {
    gr_error error = {0};
    assert_non_null(job);
    uint64_t before = gr_allocation_count();
    assert_true(job->run(job, &error));
    uint64_t allocations = gr_allocation_count() - before;
    job->destroy(job);
    return allocations;
}

static uint64_t multiply(gr_gemm_problem problem) {
    return run_once(gr_scalar_stage.start_gemm("cpu", 0, &problem, &(gr_error){0}));
}

TEST(gradient_matches_micrograd) {
    double result[3];
    gr_gradient_problem problem = {-4, 2, result};
    run_once(gr_scalar_stage.start_gradient("cpu", &problem, &(gr_error){0}));
    assert_close(result[0], 24.70408163265306, 1e-14);
    assert_close(result[1], 138.8338192419825, 1e-14);
    assert_close(result[2], 645.5772594752186, 1e-14);
}

TEST(gemm_scales_and_adds) {
    float a[] = {1, 2, 3, 4}, b[] = {1, 0, 2, -1, 3, 1}, c[] = {1, 2, 3, 4, 5, 6};
    multiply((gr_gemm_problem){2, 3, 2, 2, -1, a, b, c});
    assert_memory_equal(c, ((float[]){-3, 10, 5, -6, 19, 14}), sizeof c);

    a[0] = NAN;
    multiply((gr_gemm_problem){2, 3, 2, 0, 2, a, b, c});
    assert_memory_equal(c, ((float[]){-6, 20, 10, -12, 38, 28}), sizeof c);
}

TEST(gemm_overwrites_nan_in_bounded_memory) {
    enum { M = 33, N = 35, K = 17 };
    float ones[N * K], c[M * N + 1];
    for (size_t i = 0; i < GR_COUNT(ones); i++)
        ones[i] = 1;
    for (size_t i = 0; i < GR_COUNT(c); i++)
        c[i] = NAN;
    uint64_t for_all = multiply((gr_gemm_problem){M, N, K, 1, 0, ones, ones, c});
    for (size_t i = 0; i < GR_COUNT(c); i++)
        assert_close(c[i], i < M * N ? K : NAN, 0);
    assert_int_equal(for_all, multiply((gr_gemm_problem){1, 1, K, 1, 0, ones, ones, c}));
}
