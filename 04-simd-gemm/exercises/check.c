// Checks chapter 04's exercises, times two of them beside OpenBLAS, and counts the scores of two.
#include "exercises/rungs.h"

#include "attention_ladder/ladder.h"
#include "backend/element.h"
#include "base/clock.h"
#include "gemm/parts.h"
#include "harness/workloads/attention.h"
#include "harness/workloads/gemm.h"
#include "quantized_ladder/ladder.h"
#include "simd_gemm_stage.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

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

enum { TASKS = 4 };

// The caller's own task is short, so that it comes for the others while their workers are at them.
static void count_run(void *runs, int task, int tasks) {
    (void)tasks;
    if (task > 0)
        nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
    ((atomic_int *)runs)[task]++;
}

static void check_pool(void) {
    static atomic_int runs[TASKS];
    gr_set_thread_count(TASKS);
    gr_given("jobs of %d tasks, on %d threads", TASKS, TASKS);
    for (int jobs = 1; jobs <= 1000; jobs++) {
        gr_parallel(TASKS, count_run, runs);
        for (int task = 0; task < TASKS; task++)
            if (runs[task] != jobs)
                gr_reject("task %d ran to its end %d times in %d jobs", task, runs[task], jobs);
    }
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

// The plainest shape comes first, and the last has several tiles each way.
static void check_attention(const char *name) {
    static const gr_attention_shape shapes[] = {{1, 1, 2}, {1, 3, 2}, {2, 33, 7}, {1, 200, 16}};
    gr_target target = cpu();
    gr_rung_info info;
    int rung = 0;
    while (gr_cpu_attention_rung("cpu", rung, &info) && strcmp(info.name, name) != 0)
        rung++;
    gr_set_thread_count(1); // the pool is another exercise
    for (size_t i = 0; i < GR_LENGTH(shapes); i++) {
        gr_error error = {0};
        gr_given("%d head(s) of %d random queries, keys and values, with %d channels",
                 (int)shapes[i].heads, (int)shapes[i].length, (int)shapes[i].head_size);
        if (!gr_check_attention(&target, rung, shapes[i], &error))
            gr_reject("%s", error.message);
    }
}

static void count_scores(gr_head_rung *attend, double goal) {
    enum { LENGTH = 384 };
    static float zeros[LENGTH], output[LENGTH];
    gr_one_head head = {LENGTH, 1, 1, zeros, zeros, zeros, output, 0};
    gr_set_thread_count(1);
    if (!attend(&head))
        gr_reject("the rung returned false");
    gr_count_at_most("scores computed for 384 queries", (double)head.scores, goal);
}

static void check_online_softmax(void) {
    check_attention("online-softmax");
}

static void measure_online_softmax(void) {
    count_scores(gr_attend_online, 384.0 * 385 / 2);
}

static void check_attention_tiles(void) {
    check_attention("tiled");
}

static void measure_attention_tiles(void) {
    count_scores(gr_attend_tiled, 10 * 96 * 96);
}

// The block holds four activations over and over.
static void try_rounding(const float four[4], double scale, const int values[4]) {
    float activations[GR_BLOCK_LENGTH];
    for (int p = 0; p < GR_BLOCK_LENGTH; p++)
        activations[p] = four[p % 4];
    gr_given("%g, %g, %g, %g, eight times over", four[0], four[1], four[2], four[3]);
    gr_q8_block block = gr_round_block(activations);
    gr_expect(block.scale, scale, 1e-7, "the scale");
    for (int p = 0; p < GR_BLOCK_LENGTH; p++)
        gr_expect(block.values[p], values[p % 4], 0, "value %d", p);
    gr_expect(block.sum, 8 * (values[0] + values[1] + values[2] + values[3]), 0, "the sum");
}

static void check_round_block(void) {
    try_rounding((float[]){127, 3, -20, 0}, 1, (int[]){127, 3, -20, 0});
    try_rounding((float[]){1.27F, 0.504F, -0.318F, 0.02F}, 0.01, (int[]){127, 50, -32, 2});
    try_rounding((float[]){1, 0.077F, -0.009F, -2.54F}, 0.02, (int[]){50, 4, 0, -127});
    try_rounding((float[]){0, 0, 0, 0}, 0, (int[]){0, 0, 0, 0});

    float last_alone[GR_BLOCK_LENGTH] = {[GR_BLOCK_LENGTH - 1] = 254};
    gr_given("31 zeros, and then 254");
    gr_expect(gr_round_block(last_alone).scale, 2, 1e-7, "the scale");
}

static int code_at(int p) {
    return (3 * p + p / GR_HALF_BLOCK) % 16;
}

// The values from `first` to `last` are the same, and the others are 0.
static void try_dot(int first, int last, int value) {
    gr_q4_block weights = {.scale = gr_f32_to_f16(-0.5F)};
    for (int p = 0; p < GR_HALF_BLOCK; p++)
        weights.pairs[p] = (uint8_t)(code_at(p) | code_at(p + GR_HALF_BLOCK) << 4);
    gr_q8_block activations = {.scale = 0.25F, .sum = value * (last - first + 1)};
    double expected = 0;
    for (int p = first; p <= last; p++) {
        activations.values[p] = (int8_t)value;
        expected += -0.5 * (code_at(p) - 8) * 0.25 * value;
    }
    gr_given("scales of -0.5 and 0.25; values %d to %d are %d and the others 0; code %d is %d",
             first, last, value, first, code_at(first));
    gr_expect(gr_block_dot(&weights, &activations), expected, 1e-6, "the dot product");
}

static void check_integer_dot(void) {
    for (int p = 0; p < GR_BLOCK_LENGTH; p++)
        try_dot(p, p, 10);
    try_dot(0, GR_BLOCK_LENGTH - 1, -127);
}

const gr_exercise gr_exercises[] = {
    {"naive", check_naive, NULL},
    {"cache-blocking", check_cache_blocking, NULL},
    {"micro-kernel", check_micro_kernel, NULL},
    {"packing", check_packing, measure_packing},
    {"pool", check_pool, NULL},
    {"threads", check_threads, measure_threads},
    {"online-softmax", check_online_softmax, measure_online_softmax},
    {"attention-tiles", check_attention_tiles, measure_attention_tiles},
    {"round-block", check_round_block, NULL},
    {"integer-dot", check_integer_dot, NULL},
    {NULL, NULL, NULL},
};
