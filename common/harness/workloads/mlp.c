// The networks on which the `mlp` workload tests and benchmarks a stage, with random data.
#include "harness/workloads/mlp.h"

#include "base/alloc.h"
#include "harness/check.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum { STEPS = 4, LARGEST_EMULATED_FLOPS = 20000000 };

typedef struct network {
    int layers;
    int64_t widths[GR_MAX_MLP_LAYERS + 1];
    int64_t rows[STEPS]; // of each step's batch
} network;

static const network AWKWARD[] = {
    {1, {3, 2}, {1, 1, 2, 1}},                                      // no hidden layer
    {2, {1, 1, 2}, {4, 4, 4, 4}},                                   // one of everything
    {2, {17, 33, 5}, {7, 19, 1, 19}},                               // batches that grow and shrink
    {3, {2, 16, 16, 2}, {32, 32, 32, 5}},                           // a short last batch
    {2, {64, 130, 10}, {65, 65, 65, 65}},                           // past a tile
    {GR_MAX_MLP_LAYERS, {5, 7, 6, 9, 8, 7, 6, 5, 3}, {6, 6, 6, 6}}, // the deepest
};

static const network BENCHMARKS[] = {
    {3, {2, 16, 16, 2}, {100, 100, 100, 100}}, // two moons: all overhead
    {2, {64, 256, 10}, {128, 128, 128, 128}},  // the digits
    {2, {784, 256, 10}, {128, 128, 128, 128}}, // Fashion-MNIST
};

float *gr_mlp_initial_parameters(const gr_mlp_problem *problem, gr_random *random,
                                 gr_error *error) {
    const int64_t *widths = problem->widths;
    int64_t count = 0;
    for (int layer = 0; layer < problem->layers; layer++)
        count += (widths[layer] + 1) * widths[layer + 1];
    float *parameters = gr_check_alloc(count, sizeof *parameters, error);
    float *next = parameters;
    for (int layer = 0; parameters && layer < problem->layers; layer++) {
        double bound = 1 / sqrt((double)widths[layer]);
        size_t size = (size_t)((widths[layer] + 1) * widths[layer + 1]);
        gr_random_fill(random, next, size, -bound, bound);
        next += size;
    }
    return parameters;
}

// A checked trainer together with the batches that it trains on.
typedef struct network_job {
    gr_job job;
    gr_job *inner;
    gr_fenced inputs[STEPS], labels[STEPS];
    gr_batch batches[STEPS];
} network_job;

static bool run(gr_job *job, gr_error *error) {
    gr_job *inner = ((network_job *)job)->inner;
    return inner->run(inner, error);
}

static void destroy(gr_job *job) {
    network_job *self = (network_job *)job;
    if (self->inner)
        self->inner->destroy(self->inner);
    for (int step = 0; step < STEPS; step++) {
        gr_fenced_free(&self->inputs[step]);
        gr_fenced_free(&self->labels[step]);
    }
    gr_free(self);
}

static bool make_batches(network_job *self, const network *net, gr_random *random,
                         gr_error *error) {
    for (int step = 0; step < STEPS; step++) {
        int64_t rows = net->rows[step];
        int64_t count = rows * net->widths[0];
        float *inputs = gr_fenced_alloc(&self->inputs[step], count, sizeof *inputs, false, error);
        int32_t *labels = gr_fenced_alloc(&self->labels[step], rows, sizeof *labels, false, error);
        if (!inputs || !labels)
            return false;
        gr_random_fill(random, inputs, (size_t)count, -1, 1);
        for (int64_t row = 0; row < rows; row++)
            labels[row] = (int32_t)gr_random_below(random, (uint64_t)net->widths[net->layers]);
        self->batches[step] = (gr_batch){rows, inputs, labels};
    }
    return true;
}

static gr_job *check_network(const gr_target *target, const network *net, bool adamw,
                             double learning_rate, double *max_error, gr_error *error) {
    network_job *self = gr_check_alloc(1, sizeof *self, error);
    if (!self)
        return NULL;
    self->job = (gr_job){.run = run, .destroy = destroy};
    gr_mlp_problem problem = {
        .layers = net->layers, .adamw = adamw, .learning_rate = learning_rate};
    for (int layer = 0; layer <= net->layers; layer++)
        problem.widths[layer] = net->widths[layer];
    gr_random random = {3};
    float *parameters = gr_mlp_initial_parameters(&problem, &random, error);
    problem.parameters = parameters;
    float losses[STEPS];
    if (parameters && make_batches(self, net, &random, error))
        self->inner =
            gr_checked_mlp(target, &problem, self->batches, STEPS, losses, max_error, error);
    gr_free(parameters);
    if (self->inner)
        return &self->job;
    destroy(&self->job);
    return NULL;
}

// Writes "784-256-10".
static void describe(const network *net, char *text, size_t size) {
    size_t used = 0;
    for (int layer = 0; layer <= net->layers && used < size; layer++)
        used += (size_t)snprintf(text + used, size - used, "%s%" PRId64, layer ? "-" : "",
                                 net->widths[layer]);
}

// Three products a layer, but for the first, whose input needs no gradient.
static double step_flops(const network *net) {
    int64_t products = 0;
    for (int layer = 0; layer < net->layers; layer++)
        products += (layer ? 3 : 2) * net->widths[layer] * net->widths[layer + 1];
    return 2 * (double)(products * net->rows[0]);
}

static bool offered(const gr_stage *stage) {
    return stage->start_mlp != NULL;
}

static bool test(const gr_target *target, gr_error *error) {
    for (size_t i = 0; i < sizeof AWKWARD / sizeof AWKWARD[0]; i++)
        for (int adamw = 0; adamw <= target->stage->has_adamw; adamw++) {
            // Steps are long, so that a fault in the update, even in its decay, moves the loss.
            double max_error = 0;
            gr_job *job =
                check_network(target, &AWKWARD[i], adamw, adamw ? 0.02 : 0.25, &max_error, error);
            if (!job) {
                char widths[64];
                describe(&AWKWARD[i], widths, sizeof widths);
                return gr_error_prefix(error, "network %s", widths);
            }
            job->destroy(job);
        }
    return true;
}

static bool list(const gr_target *target, gr_cases *cases, gr_error *error) {
    for (int adamw = 0; adamw <= target->stage->has_adamw; adamw++)
        for (size_t i = 0; i < sizeof BENCHMARKS / sizeof BENCHMARKS[0]; i++) {
            gr_case item = {.workload = &gr_mlp_workload,
                            .target = *target,
                            .variant = adamw,
                            .size = (int64_t)i,
                            .flops = step_flops(&BENCHMARKS[i])};
            if (target->device.emulated && item.flops > LARGEST_EMULATED_FLOPS)
                continue;
            char widths[64];
            describe(&BENCHMARKS[i], widths, sizeof widths);
            snprintf(item.name, sizeof item.name, "/%s/%s", adamw ? "adamw" : "sgd", widths);
            if (!gr_cases_add(cases, item, error))
                return false;
        }
    return true;
}

static gr_job *prepare(const gr_case *item, double *max_error, gr_error *error) {
    bool adamw = item->variant;
    return check_network(&item->target, &BENCHMARKS[item->size], adamw, adamw ? 1e-3 : 0.1,
                         max_error, error);
}

const gr_workload gr_mlp_workload = {"mlp", offered, test, list, prepare};
