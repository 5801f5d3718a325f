// The `quantized` workload passes a right rung, whether or not it rounds, and fails wrong ones.
#include "base/testing.h"

#include "base/alloc.h"
#include "harness/workloads/quantized.h"

#include <math.h>
#include <string.h>

static const char *fault;
static bool declares_rounding, rounds;
static gr_quantized_problem problem;
static int runs;

static bool commits(const char *name) {
    return strcmp(fault, name) == 0;
}

static float activation(const float *block, int p) {
    float step = 0;
    for (int i = 0; i < 32; i++)
        step = fmaxf(step, fabsf(block[i]) / 127);
    if (!rounds || (step == 0 && !commits("divides by zero")))
        return block[p];
    return step * (commits("truncates") ? truncf : rintf)(block[p] / step);
}

static float weight(const gr_q4_block *block, int p) {
    float size = ldexpf(1 + (float)(block->scale % 1024) / 1024, block->scale / 1024 % 32 - 15);
    int code = commits("pairs neighbours") ? block->pairs[p / 2] >> p % 2 * 4
                                           : block->pairs[p % 16] >> p / 16 * 4;
    return (block->scale >> 15 && !commits("drops the sign") ? -size : size) *
           (float)(code % 16 - 8);
}

static float dot(int64_t token, int64_t output) {
    int64_t blocks = problem.inputs / 32;
    float sum = 0;
    for (int64_t b = 0; b < blocks; b++)
        for (int p = b == 128 && commits("loses one term"); p < 32; p++)
            sum += activation(problem.activations + (token * blocks + b) * 32, p) *
                   weight(&problem.weights[output * blocks + b], p);
    return sum;
}

static bool run(gr_job *job, gr_error *error) {
    (void)job, (void)error;
    int64_t count = commits("works only once") && runs++ ? 0 : problem.tokens * problem.outputs;
    for (int64_t at = 0; at < count; at++)
        problem.output[at] = dot(at / problem.outputs, at % problem.outputs);
    if (commits("one too many"))
        problem.output[count] = 0;
    if (commits("changes the weights"))
        ((gr_q4_block *)problem.weights)->scale ^= 0x8000;
    return true;
}

static void destroy(gr_job *job) {
    (void)job;
}

static bool describe(const char *device, int index, gr_rung_info *info) {
    (void)device;
    *info = (gr_rung_info){.name = "toy", .rounds_activations = declares_rounding};
    return index == 0;
}

static gr_job *start(const char *device, int rung, const gr_quantized_problem *given,
                     gr_error *error) {
    static gr_job job = {.run = run, .destroy = destroy};
    (void)device, (void)rung, (void)error;
    problem = *given;
    runs = 0;
    return &job;
}

static const gr_stage STAGE = {
    .chapter = "04-toy", .quantized_rung = describe, .start_quantized = start};
static const gr_target TOY = {.stage = &STAGE, .device = {.name = "cpu"}};

static gr_error verdict(const char *name, bool declared, bool rounding) {
    fault = name, declares_rounding = declared, rounds = rounding;
    gr_error error = {0};
    bool passed = gr_quantized_workload.test(&TOY, &error);
    assert_int_equal(passed, error.message[0] == 0);
    return error;
}

TEST(a_right_rung_passes) {
    assert_string_equal(verdict("", false, false).message, "");
    assert_string_equal(verdict("", true, true).message, "");
}

TEST(a_rung_rounds_only_if_it_says_so) {
    assert_contains(verdict("", false, true).message, "expected");
    assert_contains(verdict("", true, false).message, "expected");
}

TEST(wrong_rungs_fail) {
    static const char *const FAULTS[][2] = {
        {"truncates", "rung toy: 1 × 1 × 32: token 0, output 0: got"},
        {"pairs neighbours", "1 × 1 × 32"},
        {"drops the sign", "expected"},
        {"divides by zero", "NaN"},
        {"loses one term", "2 × 3 × 4128"},
        {"works only once", "never written"},
        {"one too many", "wrote past the end of the output"},
        {"changes the weights", "1 × 1 × 32"},
    };
    for (size_t i = 0; i < sizeof FAULTS / sizeof FAULTS[0]; i++)
        assert_contains(verdict(FAULTS[i][0], true, true).message, FAULTS[i][1]);
}

TEST(one_token_and_a_prompt_are_timed) {
    gr_cases cases = {0};
    gr_error error = {0};
    assert_true(gr_quantized_workload.list(&TOY, &cases, &error));
    assert_int_equal(cases.count, 2);
    assert_string_equal(cases.items[0].name, "quantized/04-toy/cpu/toy/1");
    assert_close(cases.items[0].flops, 2.0 * 32768 * 4096, 0);
    assert_close(cases.items[1].flops, 2.0 * 128 * 1536 * 576, 0);
    gr_free(cases.items);
}
