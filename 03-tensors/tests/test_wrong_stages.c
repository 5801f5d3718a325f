// The `chain` and `transformer` workloads fail a wrong stage, and name what is wrong. They need the
// oracle, so this test stands here. Each wrong stage is the right one with a fault wrapped around
// it.
#include "base/testing.h"

#include "base/alloc.h"
#include "engine_stage.h"
#include "harness/workloads/chain.h"
#include "harness/workloads/transformer.h"
#include "harness/workloads/transformer_parameters.h"

#include <math.h>
#include <string.h>

static const char *fault;
static gr_job *right;
static int fetches;
static gr_chain_problem chain;
static gr_transformer_problem transformer;

static bool is(const char *name) {
    return strcmp(fault, name) == 0;
}

static bool run(gr_job *job, gr_error *error) {
    (void)job;
    if (is("no loss"))
        return true;
    return is("refuses") ? gr_fail(error, GR_DEVICE, "it is broken") : right->run(right, error);
}

static void destroy(gr_job *job) {
    (void)job;
    right->destroy(right);
}

static float tanh_gelu(float z) {
    return z / 2 * (1 + tanhf(0.7978846F * (z + 0.044715F * z * z * z)));
}

// Softmax with no maximum taken off.
static float plain_softmax(const float *row, int64_t column) {
    float total = 0;
    for (int64_t i = 0; i < chain.columns; i++)
        total += expf(row[i]);
    return expf(row[column]) / total;
}

// Layer norm with the variance taken as E[x²] − E[x]².
static float one_pass_norm(const float *row, int64_t column) {
    float mean = 0, square = 0;
    for (int64_t i = 0; i < chain.columns; i++) {
        mean += row[i] / (float)chain.columns;
        square += row[i] * row[i] / (float)chain.columns;
    }
    float h = (row[column] - mean) / sqrtf(square - mean * mean + (float)chain.epsilon);
    return h * chain.inputs[1][column] + chain.inputs[2][column];
}

static void spoil_element(int64_t i) {
    int64_t column = i % chain.columns;
    const float *row = chain.inputs[0] + i - column;
    if (chain.kind == GR_CHAIN_GELU && is("tanh form"))
        chain.output[i] = tanh_gelu(row[column] * chain.inputs[1][i] + chain.inputs[2][i]);
    if (chain.kind == GR_CHAIN_SOFTMAX && is("no maximum"))
        chain.output[i] = plain_softmax(row, column);
    if (chain.kind == GR_CHAIN_SOFTMAX && is("diagonal only"))
        chain.gradients[0][i] = chain.output[i] * (1 - chain.output[i]) * chain.output_gradient[i];
    if (chain.kind == GR_CHAIN_LAYER_NORM && is("one-pass variance"))
        chain.output[i] = one_pass_norm(row, column);
    if (chain.kind == GR_CHAIN_LAYER_NORM && is("last row only"))
        chain.gradients[2][column] = chain.output_gradient[i];
    if (is("piles up"))
        chain.gradients[0][i] *= (float)fetches;
    if (is("slightly off"))
        chain.gradients[0][i] *= 1.0001F;
}

static bool fetch_chain(gr_job *job, gr_error *error) {
    (void)job;
    if (++fetches > 1 && is("writes once"))
        return true;
    bool done = right->fetch(right, error);
    for (int64_t i = 0; i < chain.rows * chain.columns; i++)
        spoil_element(i);
    if (is("one too many"))
        chain.output[chain.rows * chain.columns] = 0;
    if (is("one too early"))
        chain.gradients[1][-1] = 0;
    return done;
}

static gr_job *start_chain(const char *device, const gr_chain_problem *problem, gr_error *error) {
    static gr_job wrong = {.run = run, .fetch = fetch_chain, .destroy = destroy};
    chain = *problem;
    fetches = 0;
    if (is("another epsilon"))
        chain.epsilon *= 1.01;
    right = gr_engine_start_chain(device, &chain, error);
    return right ? &wrong : NULL;
}

static bool fetch_transformer(gr_job *job, gr_error *error) {
    (void)job;
    if (++fetches > 1 && is("writes once"))
        return true;
    bool done = right->fetch(right, error);
    int64_t count = gr_transformer_parameter_count(&transformer.shape);
    if (is("loss off"))
        *transformer.loss *= 1.00001F;
    if (is("two losses"))
        transformer.loss[1] = 0;
    if (is("one too many"))
        transformer.gradients[count] = 0;
    if (is("no last gradient"))
        transformer.gradients[count - 1] = 0;
    for (int64_t i = 0; is("slightly off") && i < count; i++)
        transformer.gradients[i] *= 1.0001F;
    return done;
}

static gr_job *start_transformer(const char *device, const gr_transformer_problem *problem,
                                 gr_error *error) {
    static gr_job wrong = {.run = run, .fetch = fetch_transformer, .destroy = destroy};
    transformer = *problem;
    fetches = 0;
    if (is("no update"))
        transformer.learning_rate = 0;
    if (is("long steps"))
        transformer.learning_rate *= 1.001;
    if (is("one head"))
        transformer.shape.heads = 1;
    if (is("unshifted targets"))
        transformer.targets = transformer.tokens;
    right = gr_engine_start_transformer(device, &transformer, error);
    return right ? &wrong : NULL;
}

static const gr_stage WRONG_STAGE = {
    .chapter = "03-wrong", .start_chain = start_chain, .start_transformer = start_transformer};

// Each row is a fault and a part of the message that it must get. With no fault the stage passes.
static void expect_failures(const gr_workload *workload, const char *const (*rows)[2],
                            size_t count) {
    gr_target target = {&WRONG_STAGE, {.name = "ref"}, gr_tensor_stage.oracle};
    gr_error error = {0};
    fault = "";
    if (!workload->test(&target, &error))
        fail_msg("%s", error.message);
    for (size_t i = 0; i < count; i++) {
        error = (gr_error){0};
        fault = rows[i][0];
        if (workload->test(&target, &error))
            fail_msg("'%s' passed", fault);
        assert_contains(error.message, rows[i][1]);
    }
    error = (gr_error){0};
    target.oracle = NULL;
    assert_false(workload->test(&target, &error));
    assert_contains(error.message, "no oracle");
}

TEST(wrong_chains_fail) {
    static const char *const FAULTS[][2] = {
        {"refuses", "it is broken"},
        {"writes once", "second run: y[0, 0]: NaN or never written"},
        {"piles up", "second run: dx[0, 0]"},
        {"one too many", "wrote past the end of y"},
        {"one too early", "wrote before the start of da"},
        {"slightly off", ": dx["},
        {"tanh form", "gelu of"},
        {"no maximum", "softmax of 5 x 19: y[0, 0]: NaN"},
        {"diagonal only", "softmax of 3 x 7: dx["},
        {"another epsilon", "layer-norm of"},
        {"one-pass variance", "layer-norm of 5 x 19: y["},
        {"last row only", "layer-norm of 3 x 7: db[0, 0]"},
    };
    expect_failures(&gr_chain_workload, FAULTS, GR_COUNT(FAULTS));
}

TEST(wrong_transformers_fail) {
    static const char *const FAULTS[][2] = {
        {"refuses", "it is broken"},
        {"no loss", "never written"},
        {"loss off", "step 1: loss"},
        {"two losses", "wrote past the end of the loss"},
        {"one too many", "wrote past the end of the gradients"},
        {"writes once", "step 2: gradient of wte.weight[0]: NaN or never written"},
        {"no last gradient", "gradient of ln_f.bias[7]"},
        {"slightly off", "step 1: gradient of wte.weight"},
        {"no update", "step 2: loss"},
        {"long steps", "step 2"},
        {"one head", "width 15, 3 x 5 tokens: step 1: loss"},
        {"unshifted targets", "loss"},
    };
    expect_failures(&gr_transformer_workload, FAULTS, GR_COUNT(FAULTS));
}

TEST(only_fast_devices_get_large_benchmarks) {
    const gr_stage_device devices[] = {{.slow = true}, {.emulated = true}, {.name = "fast"}};
    const size_t expected[] = {3 + 1, 3 + 1, 6 + 2};
    for (size_t i = 0; i < GR_COUNT(devices); i++) {
        gr_target target = {.stage = &WRONG_STAGE, .device = devices[i]};
        gr_cases cases = {0};
        gr_error error = {0};
        assert_true(gr_chain_workload.list(&target, &cases, &error));
        assert_true(gr_transformer_workload.list(&target, &cases, &error));
        assert_int_equal(cases.count, expected[i]);
        gr_free(cases.items);
    }
}
