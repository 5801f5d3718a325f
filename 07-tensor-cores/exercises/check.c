// Checks chapter 07's exercises on gpusim, with bf16 inputs, and counts what they ask of memory.
#include "exercises/rungs.h"

#include "harness/workloads/attention.h"

#include <gradus/context.h>
#include <gradus/ops.h>
#include <gradus/tensor.h>

#include <stdlib.h>

extern const gr_stage gr_tensor_core_stage;

static gr_target gpusim(void) {
    return gr_exercise_target(&gr_tensor_core_stage, "gpusim");
}

static gr_counts aim_at_sectors(const char *rung) {
    gr_counts counts = gr_count_gemm(gpusim(), rung);
    gr_count_at_most("sectors", (double)counts.of[GR_SECTORS], 4096);
    return counts;
}

static void check_ldmatrix(void) {
    gr_exercise_gemm(gpusim(), "mma-ldmatrix-bf16");
}

static void measure_ldmatrix(void) {
    gr_counts counts = aim_at_sectors("mma-ldmatrix-bf16");
    gr_count_at_most("bank conflicts", (double)counts.of[GR_BANK_CONFLICTS], 0);
}

// The harness's operands are K-major. The engine, on a T4, gives these to mma-ldmatrix as they lie.
static void check_transposed(void) {
    enum { K = 24, M = 72, N = 80 };
    static float a[K][M], b[K][N], c[M][N];
    for (int k = 0; k < K; k++) {
        for (int i = 0; i < M; i++)
            a[k][i] = (float)((7 * k + i * i) % 11 - 5);
        for (int j = 0; j < N; j++)
            b[k][j] = (float)((k * k + 3 * j) % 13 - 6);
    }
    gr_given("an A of %d × %d that is stored by columns, and a B of %d × %d stored by rows", M, K,
             K, N);
    setenv("GPUSIM_ARCH", "75", 1);
    gr_context *context = gr_open("gpusim:0");
    gr_tensor *left = gr_cast(gr_from(context, GR_F32, GR_SHAPE(K, M), a), GR_F16);
    gr_tensor *right = gr_cast(gr_from(context, GR_F32, GR_SHAPE(K, N), b), GR_F16);
    gr_tensor *product = gr_matmul(gr_transpose(left, 0, 1), right);
    if (gr_read(gr_cast(product, GR_F32), c, sizeof c) != GR_OK)
        gr_reject("%s", gr_error_message(context));
    for (int i = 0; i < M; i++) {
        for (int j = 0; j < N; j++) {
            float sum = 0;
            for (int k = 0; k < K; k++)
                sum += a[k][i] * b[k][j];
            gr_expect(c[i][j], sum, 0, "C[%d, %d]", i, j);
        }
    }
    gr_close(context);
}

static void check_wmma(void) {
    gr_exercise_gemm(gpusim(), "wmma-bf16");
    gr_exercise_gemm_shape(gpusim(), "wmma-tf32", 33, 35, 40);
}

static void check_wmma_shared(void) {
    gr_exercise_gemm(gpusim(), "wmma-shared-bf16");
}

static void measure_wmma_shared(void) {
    aim_at_sectors("wmma-shared-bf16");
}

static void check_pipeline(void) {
    gr_exercise_gemm(gpusim(), "async-pipeline-bf16");
}

static void measure_pipeline(void) {
    aim_at_sectors("async-pipeline-bf16");
}

static void check_swizzle(void) {
    gr_exercise_gemm_shape(gpusim(), "async-pipeline-bf16", 35, 37, 330);
    gr_given("a product of 128 × 128 matrices");
    gr_counts counts = gr_count_gemm(gpusim(), "async-pipeline-bf16");
    gr_expect((double)counts.of[GR_BANK_CONFLICTS], 0, 0, "bank conflicts");
}

// On the ladder's first rung, mma-sync. The plainest shape comes first, and the last has three
// steps.
static void check_quad_softmax(void) {
    static const gr_attention_shape shapes[] = {{1, 1, 8}, {1, 9, 8}, {1, 140, 16}};
    gr_target target = gpusim();
    for (size_t i = 0; i < GR_LENGTH(shapes); i++) {
        gr_error error = {0};
        gr_given("one causal head of %d random queries, keys and values", (int)shapes[i].length);
        if (!gr_check_attention(&target, 0, shapes[i], &error))
            gr_reject("%s", error.message);
    }
}

const gr_exercise gr_exercises[] = {
    {"ldmatrix", check_ldmatrix, measure_ldmatrix},
    {"transposed", check_transposed, NULL},
    {"wmma", check_wmma, NULL},
    {"wmma-shared", check_wmma_shared, measure_wmma_shared},
    {"pipeline", check_pipeline, measure_pipeline},
    {"swizzle", check_swizzle, NULL},
    {"quad-softmax", check_quad_softmax, NULL},
    {NULL, NULL, NULL},
};
