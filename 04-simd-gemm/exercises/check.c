// Checks chapter 04's exercises, and times two of them beside OpenBLAS.
#include "exercises/rungs.h"

#include "base/clock.h"
#include "gemm/parts.h"
#include "harness/workloads/gemm.h"
#include "simd_gemm_stage.h"

#include <math.h>
#include <stdlib.h>

static gr_target cpu(void) {
    return gr_exercise_target(&gr_simd_gemm_stage, "cpu");
}

static void check_rung(const char *rung) {
    gr_exercise_gemm(cpu(), rung);
    gr_exercise_gemm_shape(cpu(), rung, 9, 1100, 530); // several blocks each way
}

static void check_naive(void) {
    gr_exercise_gemm(cpu(), "naive");
}

static void check_cache_blocking(void) {
    check_rung("cache-blocking");
}

static void check_packing(void) {
    check_rung("packing");
}

static void check_threads(void) {
    gr_set_thread_count(3);
    check_rung("threads");
}

// No two strides are alike, and what lies outside the tile must stay as it is.
static void try_tile(int rows, int columns, float beta) {
    enum { DEPTH = 3, A_ROW = 7, A_STEP = 2, B_STEP = 9, C_ROW = 10, FLOATS = 4 * C_ROW };
    float a[FLOATS], b[FLOATS], c[FLOATS];
    double expected[FLOATS];
    for (int i = 0; i < FLOATS; i++) {
        a[i] = (float)(i + 1);
        b[i] = (float)(i % 5 - 1);
        expected[i] = c[i] = 100;
    }
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < columns; j++) {
            double *element = &expected[i * C_ROW + j];
            *element *= beta;
            for (int p = 0; p < DEPTH; p++)
                *element += 2.0 * a[i * A_ROW + p * A_STEP] * b[p * B_STEP + j];
            c[i * C_ROW + j] = beta == 0 ? NAN : 100;
        }
    gr_given("%d × %d, depth = 3, alpha = 2, beta = %g, a[i] = i + 1, b[i] = i %% 5 - 1, C is %s,"
             " a_row_stride = 7, a_step = 2, b_step = 9, c_row_stride = 10",
             rows, columns, beta, beta == 0 ? "NaN" : "100");
    gr_portable_kernel.multiply(
        &(gr_micro_tile){rows, columns, DEPTH, 2, beta, a, A_ROW, A_STEP, b, B_STEP, c, C_ROW});
    gr_expect_floats("C", c, expected, FLOATS, 0);
}

static void check_micro_kernel(void) {
    for (int rows = 1; rows <= 4; rows++)
        for (int columns = 4; columns <= 8; columns += 4) {
            try_tile(rows, columns, 0.5F);
            try_tile(rows, columns, 0);
        }
}

static double best_seconds(const char *rung) {
    gr_target target = cpu();
    gr_error error = {0};
    gr_gemm_shape shape = {.m = 768, .n = 768, .k = 768, .alpha = 1};
    gr_job *job =
        gr_checked_gemm(&target, gr_find_gemm_rung(&target, rung), &shape, &(double){0}, &error);
    double best = INFINITY, end = gr_seconds() + 0.4;
    while (job && gr_seconds() < end) {
        double start = gr_seconds();
        job->run(job, &error);
        best = fmin(best, gr_seconds() - start);
    }
    if (error.status != GR_OK)
        gr_reject("%s", error.message);
    return best;
}

// Ours goes first, since OpenBLAS's threads spin once it has been opened.
static void measure_rung(const char *rung) {
    double ours = best_seconds(rung);
    gr_timed_at_least("percent of OpenBLAS", 100 * best_seconds("openblas") / ours, 60);
}

static void measure_packing(void) {
    setenv("OPENBLAS_NUM_THREADS", "1", true);
    gr_set_thread_count(1);
    measure_rung("packing");
}

static void measure_threads(void) {
    measure_rung("threads");
}

const gr_exercise gr_exercises[] = {
    {"naive", check_naive, NULL},
    {"cache-blocking", check_cache_blocking, NULL},
    {"micro-kernel", check_micro_kernel, NULL},
    {"packing", check_packing, measure_packing},
    {"threads", check_threads, measure_threads},
    {NULL, NULL, NULL},
};
