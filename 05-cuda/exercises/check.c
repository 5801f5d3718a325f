// Checks chapter 05's exercises on gpusim, and counts what they ask of memory.
#include "exercises/rungs.h"

extern const gr_stage gr_cuda_stage;

static gr_target gpusim(void) {
    return gr_exercise_target(&gr_cuda_stage, "gpusim");
}

static void aim_at(gr_counts counts, double sectors) {
    gr_count_at_most("sectors", (double)counts.of[GR_SECTORS], sectors);
    gr_count_at_most("bank conflicts", (double)counts.of[GR_BANK_CONFLICTS], 0);
}

static void check_atomics(void) {
    gr_exercise_sum(gpusim(), "atomics");
}

static void check_coalesced(void) {
    gr_exercise_gemm(gpusim(), "coalesced");
}

static void measure_coalesced(void) {
    gr_count_at_most("sectors", (double)gr_count_gemm(gpusim(), "coalesced").of[GR_SECTORS],
                     329728);
}

static void check_shared_tree(void) {
    gr_exercise_sum(gpusim(), "shared-tree");
}

static void measure_shared_tree(void) {
    aim_at(gr_count_sum(gpusim(), "shared-tree"), 8448);
}

static void check_shuffles(void) {
    gr_exercise_sum(gpusim(), "warp-shuffles");
}

static void check_shared_tiles(void) {
    gr_exercise_gemm(gpusim(), "shared-tiles");
}

static void measure_shared_tiles(void) {
    aim_at(gr_count_gemm(gpusim(), "shared-tiles"), 18432);
}

static void check_register_tiles(void) {
    gr_exercise_gemm(gpusim(), "register-tiles");
}

static void measure_register_tiles(void) {
    aim_at(gr_count_gemm(gpusim(), "register-tiles"), 6144);
}

static void check_attention_warp(void) {
    gr_exercise_attention(gpusim(), "online-softmax");
}

static void measure_attention_warp(void) {
    aim_at(gr_count_attention(gpusim(), "online-softmax"), 530432);
}

static void check_attention_row(void) {
    gr_exercise_attention(gpusim(), "tiled");
}

const gr_exercise gr_exercises[] = {
    {"atomics", check_atomics, NULL},
    {"coalesced", check_coalesced, measure_coalesced},
    {"shared-tree", check_shared_tree, measure_shared_tree},
    {"shuffles", check_shuffles, NULL},
    {"shared-tiles", check_shared_tiles, measure_shared_tiles},
    {"register-tiles", check_register_tiles, measure_register_tiles},
    {"attention-warp", check_attention_warp, measure_attention_warp},
    {"attention-row", check_attention_row, NULL},
    {NULL, NULL, NULL},
};
