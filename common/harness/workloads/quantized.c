// Checks and lists the `quantized` workload.
#include "harness/workloads/quantized.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "harness/check.h"
#include "harness/workloads/quantized_reference.h"

#include <inttypes.h>
#include <stdio.h>

static const gr_quantized_shape AWKWARD_SHAPES[] = {
    {1, 1, 32},    {1, 3, 64},    {2, 1, 96},   {3, 17, 32},  {4, 33, 160}, // less than a tile
    {5, 9, 256},   {8, 32, 64},   {9, 97, 96},  {23, 5, 576},               // around one
    {1, 1601, 64}, {131, 35, 64}, {2, 3, 4128}, // long in each direction
};

enum { FEW_TOKENS = 4 };
static const int64_t BENCHMARK_TOKENS[] = {1, 128};

typedef struct quantized_job {
    gr_job job;
    gr_job *inner; // the stage's
    gr_fenced activations, weights, output;
    gr_quantized_problem problem;
} quantized_job;

static bool run(gr_job *job, gr_error *error) {
    gr_job *inner = ((quantized_job *)job)->inner;
    return inner->run(inner, error);
}

static void destroy(gr_job *job) {
    quantized_job *self = (quantized_job *)job;
    if (self->inner)
        self->inner->destroy(self->inner);
    gr_fenced_free(&self->activations);
    gr_fenced_free(&self->weights);
    gr_fenced_free(&self->output);
    gr_free(self);
}

static bool set_up(quantized_job *self, gr_quantized_shape shape, gr_error *error) {
    int64_t blocks = shape.inputs / GR_BLOCK_LENGTH;
    int64_t words = (shape.outputs * blocks * (int64_t)sizeof(gr_q4_block) + 3) / 4;
    if (!gr_fenced_alloc(&self->activations, shape.tokens * shape.inputs, 4, false, error) ||
        !gr_fenced_alloc(&self->weights, words, 4, false, error) ||
        !gr_fenced_alloc(&self->output, shape.tokens * shape.outputs, 4, false, error))
        return false;
    gr_fill_activations(self->activations.data, shape.tokens * blocks);
    gr_fill_weights(self->weights.data, shape.outputs * blocks);
    self->problem = (gr_quantized_problem){.tokens = shape.tokens,
                                           .outputs = shape.outputs,
                                           .inputs = shape.inputs,
                                           .activations = self->activations.data,
                                           .weights = self->weights.data,
                                           .output = self->output.data};
    return true;
}

static bool check_run(quantized_job *self, const gr_expected_output *expected, double *max_error,
                      gr_error *error) {
    const gr_quantized_problem *q = &self->problem;
    gr_fenced_poison(&self->output);
    double start = gr_seconds();
    if (!gr_job_finish(self->inner, error))
        return false;
    self->job.checked_seconds = gr_seconds() - start;
    for (int64_t at = 0; at < q->tokens * q->outputs; at++)
        if (!gr_check_value(q->output[at], expected[at].value, expected[at].tolerance, max_error,
                            error)) {
            gr_error_prefix(error, "token %" PRId64 ", output %" PRId64, at / q->outputs,
                            at % q->outputs);
            return false;
        }
    return gr_fenced_check(&self->output, "the output", error) &&
           gr_fenced_check(&self->activations, "the activations", error) &&
           gr_fenced_check(&self->weights, "the weights", error);
}

static gr_job *checked_layer(const gr_target *target, int rung, gr_quantized_shape shape,
                             double *max_error, gr_error *error) {
    quantized_job *self = gr_check_alloc(1, sizeof *self, error);
    if (!self)
        return NULL;
    self->job = (gr_job){.run = run, .destroy = destroy};
    gr_rung_info info = {0};
    target->stage->quantized_rung(target->device.name, rung, &info);
    gr_expected_output *expected =
        gr_check_alloc(shape.tokens * shape.outputs, sizeof *expected, error);
    bool ok = expected && set_up(self, shape, error) &&
              gr_quantized_reference(&self->problem, info.rounds_activations, expected, error);
    if (ok)
        self->inner =
            target->stage->start_quantized(target->device.name, rung, &self->problem, error);
    // The second run fails if the first has spoiled an input, or if only the first does the work.
    ok = ok && self->inner;
    for (int pass = 0; ok && pass < 2; pass++)
        ok = check_run(self, expected, max_error, error);
    gr_free(expected);
    if (ok)
        return &self->job;
    gr_error_prefix(error, "rung %s: %" PRId64 " × %" PRId64 " × %" PRId64, info.name, shape.tokens,
                    shape.outputs, shape.inputs);
    destroy(&self->job);
    return NULL;
}

static bool offered(const gr_stage *stage) {
    return stage->quantized_rung && stage->start_quantized;
}

static bool test(const gr_target *target, gr_error *error) {
    gr_rung_info info = {0};
    for (int rung = 0; target->stage->quantized_rung(target->device.name, rung, &info); rung++)
        for (size_t i = 0; i < sizeof AWKWARD_SHAPES / sizeof AWKWARD_SHAPES[0]; i++) {
            gr_job *job = checked_layer(target, rung, AWKWARD_SHAPES[i], &(double){0}, error);
            if (!job)
                return false;
            job->destroy(job);
        }
    return true;
}

// The first has about as many weights as all of SmolLM2-135M, and the second is one of its layers.
gr_quantized_shape gr_quantized_benchmark_shape(int64_t tokens) {
    return tokens <= FEW_TOKENS ? (gr_quantized_shape){tokens, 32768, 4096}
                                : (gr_quantized_shape){tokens, 1536, 576};
}

gr_case gr_quantized_case(const gr_target *target, int rung, int64_t tokens) {
    gr_rung_info info = {0};
    target->stage->quantized_rung(target->device.name, rung, &info);
    gr_quantized_shape shape = gr_quantized_benchmark_shape(tokens);
    gr_case item = {.workload = &gr_quantized_workload,
                    .target = *target,
                    .variant = rung,
                    .size = tokens,
                    .rung = info.name,
                    .is_baseline = info.is_baseline,
                    .flops = 2 * (double)(tokens * shape.outputs * shape.inputs)};
    snprintf(item.name, sizeof item.name, "/%s/%" PRId64, info.name, tokens);
    return item;
}

static bool list(const gr_target *target, gr_cases *cases, gr_error *error) {
    gr_rung_info info = {0};
    for (int rung = 0; target->stage->quantized_rung(target->device.name, rung, &info); rung++)
        for (size_t i = 0; i < sizeof BENCHMARK_TOKENS / sizeof BENCHMARK_TOKENS[0]; i++)
            if (!gr_cases_add(cases, gr_quantized_case(target, rung, BENCHMARK_TOKENS[i]), error))
                return false;
    return true;
}

static gr_job *prepare(const gr_case *item, double *max_error, gr_error *error) {
    return checked_layer(&item->target, item->variant, gr_quantized_benchmark_shape(item->size),
                         max_error, error);
}

const gr_workload gr_quantized_workload = {"quantized", offered, test, list, prepare};
