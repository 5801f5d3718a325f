// Checks and lists the `transformer` workload.
//
// The checker keeps the weights in f64, and asks the oracle for the loss and the gradients there.
// It updates them with the stage's gradients, once those have passed. AdamW blows a gradient of
// pure rounding noise, such as the key bias's, up to a whole step, so two right runs would part.
#include "harness/workloads/transformer.h"

#include "base/alloc.h"
#include "harness/check.h"
#include "harness/workloads/adamw_reference.h"
#include "harness/workloads/transformer_parameters.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

typedef struct trial {
    gr_transformer_shape shape; // vocabulary, context, width, heads, layers, batch, time
    double learning_rate;
    int checked_steps;
} trial;

// Steps are long, so that a fault in the update, even in its decay, shows in the next one.
static const trial AWKWARD[] = {
    {{5, 1, 8, 1, 1, 1, 1}, 0.02, 3},    // one token, with nothing else to attend to
    {{7, 9, 15, 3, 2, 3, 5}, 0.02, 3},   // odd sizes, repeated tokens and unused positions
    {{67, 33, 8, 2, 1, 1, 33}, 0.02, 2}, // more positions than a warp, and unused tokens
};

// Slow devices get the first only.
static const trial BENCHMARKS[] = {
    {{64, 16, 32, 2, 2, 2, 16}, 1e-3, 2},
    {{256, 64, 128, 4, 4, 4, 64}, 1e-3, 2},
};

typedef struct transformer_job {
    gr_job job;
    gr_job *inner; // the stage's
    gr_transformer_problem problem;
    int64_t count; // of parameters
    gr_random random;
    gr_fenced parameters, tokens, targets, loss, gradients;
} transformer_job;

// One step on a new batch.
static bool run(gr_job *job, gr_error *error) {
    transformer_job *self = (transformer_job *)job;
    const gr_transformer_shape *shape = &self->problem.shape;
    int32_t *tokens = self->tokens.data, *targets = self->targets.data;
    for (int64_t i = 0; i < shape->batch * shape->time; i++) {
        tokens[i] = (int32_t)gr_random_below(&self->random, (uint64_t)shape->vocabulary);
        targets[i] = (int32_t)gr_random_below(&self->random, (uint64_t)shape->vocabulary);
    }
    gr_fenced_poison(&self->loss);
    return self->inner->run(self->inner, error) &&
           (isfinite(*self->problem.loss) ||
            gr_fail(error, GR_INVALID, "the loss is not finite, or was never written"));
}

static void destroy(gr_job *job) {
    transformer_job *self = (transformer_job *)job;
    if (self->inner)
        self->inner->destroy(self->inner);
    gr_fenced_free(&self->parameters);
    gr_fenced_free(&self->tokens);
    gr_fenced_free(&self->targets);
    gr_fenced_free(&self->loss);
    gr_fenced_free(&self->gradients);
    gr_free(self);
}

static bool make_problem(transformer_job *self, const trial *model, gr_error *error) {
    int64_t tokens = model->shape.batch * model->shape.time;
    self->count = gr_transformer_parameter_count(&model->shape);
    self->random = (gr_random){7};
    self->problem = (gr_transformer_problem){
        .shape = model->shape,
        .parameters = gr_fenced_alloc(&self->parameters, self->count, sizeof(float), false, error),
        .learning_rate = model->learning_rate,
        .tokens = gr_fenced_alloc(&self->tokens, tokens, sizeof(int32_t), false, error),
        .targets = gr_fenced_alloc(&self->targets, tokens, sizeof(int32_t), false, error),
        .loss = gr_fenced_alloc(&self->loss, 1, sizeof(float), false, error),
        .gradients = gr_fenced_alloc(&self->gradients, self->count, sizeof(float), false, error)};
    if (error->status != GR_OK)
        return false;
    gr_transformer_fill(&model->shape, &self->random, self->parameters.data);
    return true;
}

// What one of the model's sums may lose, by the longest.
static double sum_tolerance(const gr_transformer_shape *shape) {
    double longest = fmax(fmax(4 * shape->width, shape->vocabulary), shape->batch * shape->time);
    return gr_sum_tolerance((int64_t)longest);
}

// A gradient has been through ten sums in a row in each block and five around them, forward and
// again backward. Their errors are independent, so they add by the root, as do those that each step
// leaves in the weights. They scale with a sum's terms, for which a tensor's largest gradient
// stands.
static bool check_gradients(const transformer_job *self, const double *exact, int step,
                            double *max_error, gr_error *error) {
    const gr_transformer_shape *shape = &self->problem.shape;
    double share = sqrt(2.0 * (10 * shape->layers + 5) * step) * sum_tolerance(shape);
    const float *got = self->problem.gradients;
    gr_transformer_tensor tensor;
    for (int index = 0; gr_transformer_tensor_at(shape, index, &tensor); index++) {
        double largest = 0;
        for (int64_t i = 0; i < tensor.count; i++)
            largest = fmax(largest, fabs(exact[i]));
        for (int64_t i = 0; i < tensor.count; i++)
            if (!gr_check_value(got[i], exact[i], share * largest, max_error, error))
                return gr_error_prefix(error, "gradient of %s[%" PRId64 "]", tensor.name, i);
        got += tensor.count;
        exact += tensor.count;
    }
    return true;
}

// The model as the checker follows it.
typedef struct reference {
    const gr_oracle *oracle;
    double *parameters, *gradients;
    gr_adamw_moments *moments;
} reference;

static bool check_step(transformer_job *self, const reference *exact, int step, double *max_error,
                       gr_error *error) {
    const gr_transformer_problem *problem = &self->problem;
    double loss = NAN;
    gr_fenced_poison(&self->gradients);
    if (!run(&self->job, error) ||
        (self->inner->fetch && !self->inner->fetch(self->inner, error)) ||
        !gr_fenced_check(&self->loss, "the loss", error) ||
        !gr_fenced_check(&self->gradients, "the gradients", error) ||
        !exact->oracle->transformer(problem, exact->parameters, &loss, exact->gradients, error))
        return false;
    double tolerance = sqrt(step) * sum_tolerance(&problem->shape) * fmax(1, loss);
    if (!gr_check_value(*problem->loss, loss, tolerance, max_error, error))
        return gr_error_prefix(error, "loss");
    if (!check_gradients(self, exact->gradients, step, max_error, error))
        return false;
    for (int64_t i = 0; i < self->count; i++) {
        double direction = gr_adamw_direction(&exact->moments[i], step, exact->parameters[i],
                                              problem->gradients[i]);
        exact->parameters[i] -= problem->learning_rate * direction;
    }
    return true;
}

static bool start_and_check(transformer_job *self, const gr_target *target, int steps,
                            double *max_error, gr_error *error) {
    if (!target->oracle)
        return gr_fail(error, GR_UNSUPPORTED, "this build has no oracle stage");
    reference exact = {target->oracle, gr_check_alloc(self->count, sizeof(double), error),
                       gr_check_alloc(self->count, sizeof(double), error),
                       gr_check_alloc(self->count, sizeof(gr_adamw_moments), error)};
    bool ok = exact.parameters && exact.gradients && exact.moments;
    if (ok) {
        for (int64_t i = 0; i < self->count; i++)
            exact.parameters[i] = self->problem.parameters[i];
        self->inner = target->stage->start_transformer(target->device.name, &self->problem, error);
        ok = self->inner != NULL;
    }
    for (int step = 1; ok && step <= steps; step++)
        ok = check_step(self, &exact, step, max_error, error) ||
             gr_error_prefix(error, "step %d", step);
    gr_free(exact.parameters);
    gr_free(exact.gradients);
    gr_free(exact.moments);
    return ok;
}

static gr_job *checked_transformer(const gr_target *target, const trial *model, double *max_error,
                                   gr_error *error) {
    transformer_job *self = gr_check_alloc(1, sizeof *self, error);
    if (!self)
        return NULL;
    self->job = (gr_job){.run = run, .destroy = destroy};
    if (make_problem(self, model, error) &&
        start_and_check(self, target, model->checked_steps, max_error, error))
        return &self->job;
    gr_error_prefix(error, "width %" PRId64 ", %" PRId64 " x %" PRId64 " tokens",
                    model->shape.width, model->shape.batch, model->shape.time);
    destroy(&self->job);
    return NULL;
}

// For each token: the blocks' matrices, attention's two products, and the head. Backward does each
// product twice more.
static double step_flops(const gr_transformer_shape *shape) {
    int64_t products =
        shape->width * (shape->layers * (12 * shape->width + 2 * shape->time) + shape->vocabulary);
    return 3 * 2 * (double)(products * shape->batch * shape->time);
}

static bool offered(const gr_stage *stage) {
    return stage->start_transformer != NULL;
}

static bool test(const gr_target *target, gr_error *error) {
    for (const trial *model = AWKWARD; model < AWKWARD + sizeof AWKWARD / sizeof *model; model++) {
        double max_error = 0;
        gr_job *job = checked_transformer(target, model, &max_error, error);
        if (!job)
            return false;
        job->destroy(job);
    }
    return true;
}

static bool list(const gr_target *target, gr_cases *cases, gr_error *error) {
    int sizes = gr_target_is_fast(target) ? sizeof BENCHMARKS / sizeof BENCHMARKS[0] : 1;
    for (int i = 0; i < sizes; i++) {
        const gr_transformer_shape *shape = &BENCHMARKS[i].shape;
        gr_case item = {.workload = &gr_transformer_workload,
                        .target = *target,
                        .size = i,
                        .flops = step_flops(shape)};
        snprintf(item.name, sizeof item.name, "/%d-layers-%" PRId64 "-wide", shape->layers,
                 shape->width);
        if (!gr_cases_add(cases, item, error))
            return false;
    }
    return true;
}

static gr_job *prepare(const gr_case *item, double *max_error, gr_error *error) {
    return checked_transformer(&item->target, &BENCHMARKS[item->size], max_error, error);
}

const gr_workload gr_transformer_workload = {"transformer", offered, test, list, prepare};
