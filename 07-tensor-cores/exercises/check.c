// Checks chapter 07's exercises on gpusim, with bf16 inputs, and counts what they ask of memory.
#include "exercises/rungs.h"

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

const gr_exercise gr_exercises[] = {
    {"ldmatrix", check_ldmatrix, measure_ldmatrix},
    {"wmma", check_wmma, NULL},
    {"wmma-shared", check_wmma_shared, measure_wmma_shared},
    {"pipeline", check_pipeline, measure_pipeline},
    {"swizzle", check_swizzle, NULL},
    {NULL, NULL, NULL},
};
