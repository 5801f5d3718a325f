// The `attention` workload passes a right rung, in f32 and in half precision, and fails wrong ones.
#include "base/testing.h"

#include "base/alloc.h"
#include "harness/workloads/attention.h"

#include <math.h>
#include <string.h>

static const gr_number_format BF16 = {"bf16", 8, 0x1p-133};

static const char *fault;
static const gr_number_format *declared;
static bool rounds; // its weights and its output, to bf16
static gr_attention_problem problem;
static int runs;

static bool commits(const char *name) {
    return strcmp(fault, name) == 0;
}

static float stored(float x) {
    int exponent;
    float fraction = frexpf(x, &exponent);
    return rounds ? ldexpf(rintf(ldexpf(fraction, BF16.bits)), exponent - BF16.bits) : x;
}

static void attend(int64_t row, float *out) {
    int64_t size = problem.head_size, first = row - row % problem.length;
    int64_t last = commits("sees the future") ? first + problem.length - 1 : row;
    float largest = commits("keeps no maximum") ? 0 : -INFINITY, total = 0;
    memset(out, 0, (size_t)size * sizeof *out);
    for (int64_t j = first; j <= last; j++) {
        if (commits("loses key 64") && j == first + 64)
            continue;
        float score = 0;
        for (int64_t d = 0; d < size; d++)
            score += problem.queries[row * size + d] * problem.keys[j * size + d];
        score *= problem.scale;
        float raised = commits("keeps no maximum") ? 0 : fmaxf(largest, score);
        float shrink = expf(largest - raised), weight = expf(score - raised);
        total = total * (commits("forgets to rescale") ? 1 : shrink) + weight;
        for (int64_t d = 0; d < size; d++)
            out[d] = out[d] * shrink + stored(weight) * problem.values[j * size + d];
        largest = raised;
    }
    for (int64_t d = 0; d < size; d++)
        out[d] = stored(out[d] / total);
}

static bool run(gr_job *job, gr_error *error) {
    (void)job, (void)error;
    int64_t rows = commits("works only once") && runs++ ? 0 : problem.heads * problem.length;
    for (int64_t row = 0; row < rows; row++)
        attend(row, problem.output + row * problem.head_size);
    if (commits("one too many"))
        problem.output[rows * problem.head_size] = 0;
    if (commits("changes the keys"))
        *(float *)problem.keys = 0;
    return true;
}

static void destroy(gr_job *job) {
    (void)job;
}

static bool describe(const char *device, int index, gr_rung_info *info) {
    (void)device;
    *info = (gr_rung_info){.name = "toy", .largest_size = 1024, .inputs = declared};
    return index == 0;
}

static gr_job *start(const char *device, int rung, const gr_attention_problem *given,
                     gr_error *error) {
    static gr_job job = {.run = run, .destroy = destroy};
    (void)device, (void)rung, (void)error;
    problem = *given;
    runs = 0;
    return &job;
}

static const gr_stage STAGE = {
    .chapter = "04-toy", .attention_rung = describe, .start_attention = start};
static const gr_target TOY = {.stage = &STAGE, .device = {.name = "sim:0", .emulated = true}};

static gr_error verdict(const char *name, const gr_number_format *format, bool rounding) {
    fault = name, declared = format, rounds = rounding;
    gr_error error = {0};
    bool passed = gr_attention_workload.test(&TOY, &error);
    assert_int_equal(passed, error.message[0] == 0);
    return error;
}

TEST(a_right_rung_passes) {
    assert_string_equal(verdict("", NULL, false).message, "");
    assert_string_equal(verdict("", &BF16, true).message, "");
}

TEST(half_precision_does_not_pass_for_f32) {
    assert_contains(verdict("", NULL, true).message, "expected");
}

TEST(wrong_rungs_fail_at_either_precision) {
    static const char *const FAULTS[][2] = {
        {"sees the future", "query 0"},
        {"keeps no maximum", "NaN"},
        {"loses key 64", "1 × 67 × "},
        {"forgets to rescale", "3 × 7 × "},
        {"works only once", "never written"},
        {"one too many", "wrote past the end of the output"},
        {"changes the keys", "changed the keys"},
    };
    for (size_t i = 0; i < sizeof FAULTS / sizeof FAULTS[0]; i++) {
        assert_contains(verdict(FAULTS[i][0], NULL, false).message, FAULTS[i][1]);
        assert_contains(verdict(FAULTS[i][0], &BF16, true).message, "rung toy");
    }
}

TEST(a_benchmark_counts_only_the_keys_that_a_query_sees) {
    gr_target cpu = {.stage = &STAGE, .device = {.name = "cpu"}};
    gr_cases cases = {0};
    gr_error error = {0};
    assert_true(gr_attention_workload.list(&cpu, &cases, &error));
    assert_int_equal(cases.count, 2);
    assert_string_equal(cases.items[1].name, "attention/04-toy/cpu/toy/1024");
    assert_close(cases.items[1].flops, 12 * 4 * 64 * (1024 * 1025 / 2.0), 0);
    gr_free(cases.items);
}
