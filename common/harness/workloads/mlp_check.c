// Runs a stage's trainer beside the f64 reference.
#include "harness/workloads/mlp.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "harness/check.h"
#include "harness/workloads/mlp_reference.h"

#include <inttypes.h>
#include <math.h>

// The bound on a loss assumes that all errors in a wide layer point one way. This share of the loss
// caps it, so that two stages that pass at a loss near ln 10 agree within 1e-5. With
// shorter inputs, the cap is one rounding of those.
#define LOSS_TOLERANCE 2e-6

typedef struct comparison {
    gr_trainer *trainer;
    gr_mlp_reference reference;
    gr_fenced gradients;
    double *max_error;
    double *step_seconds; // of the latest step
} comparison;

static bool name_parameter(const gr_mlp_reference *reference, int64_t index, gr_error *error) {
    int layer = 0;
    while (index >= reference->offsets[layer + 1])
        layer++;
    int64_t at = index - reference->offsets[layer];
    int64_t in = reference->problem.widths[layer];
    int64_t weights = in * reference->problem.widths[layer + 1];
    if (at >= weights)
        return gr_error_prefix(error, "gradient of layer %d's bias[%" PRId64 "]", layer,
                               at - weights);
    return gr_error_prefix(error, "gradient of layer %d's weight[%" PRId64 ", %" PRId64 "]", layer,
                           at / in, at % in);
}

static bool check_gradients(comparison *self, gr_error *error) {
    float *got = self->gradients.data;
    gr_fenced_poison(&self->gradients);
    if (!self->trainer->gradients(self->trainer, got, error) ||
        !gr_fenced_check(&self->gradients, "the gradients", error))
        return false;
    for (int64_t i = 0; i < self->reference.count; i++) {
        // Any value that the kinks allow is right, so the error is the distance to the nearest.
        gr_estimate expected = self->reference.gradients[i];
        double nearest = expected.value;
        if (expected.kinks > 0 && !isnan(got[i]))
            nearest += fmax(-expected.kinks, fmin(got[i] - nearest, expected.kinks));
        if (!gr_check_value(got[i], nearest, expected.rounding, self->max_error, error))
            return name_parameter(&self->reference, i, error);
    }
    return true;
}

static bool check_step(comparison *self, const gr_batch *batch, float *loss, gr_error *error) {
    *loss = NAN;
    double start = gr_seconds();
    if (!self->trainer->step(self->trainer, batch, loss, error))
        return false;
    *self->step_seconds = gr_seconds() - start;
    gr_estimate expected = gr_mlp_reference_backward(&self->reference, batch);
    const gr_number_format *inputs = self->reference.inputs;
    double cap = inputs ? ldexp(1, -inputs->bits) : LOSS_TOLERANCE;
    double tolerance = fmin(expected.rounding, cap * fmax(1, expected.value));
    if (!gr_check_value(*loss, expected.value, tolerance, self->max_error, error))
        return gr_error_prefix(error, "loss");
    if (!check_gradients(self, error))
        return false;
    gr_mlp_reference_update(&self->reference, self->gradients.data);
    return true;
}

static bool could_be_likeliest(const gr_estimate *logits, int64_t classes, int32_t chosen) {
    if (chosen < 0 || chosen >= classes)
        return false;
    for (int64_t c = 0; c < classes; c++)
        if (logits[c].value - logits[c].rounding > logits[chosen].value + logits[chosen].rounding)
            return false;
    return true;
}

static bool check_predictions(comparison *self, const gr_batch *batch, gr_error *error) {
    const gr_mlp_problem *problem = &self->reference.problem;
    gr_batch unlabelled = {batch->rows, batch->inputs, NULL};
    gr_fenced array;
    int32_t *classes = gr_fenced_alloc(&array, batch->rows, sizeof *classes, false, error);
    bool ok = classes && self->trainer->predict(self->trainer, &unlabelled, classes, error) &&
              gr_fenced_check(&array, "the predictions", error);
    for (int64_t row = 0; ok && row < batch->rows; row++) {
        const gr_estimate *logits =
            gr_mlp_reference_forward(&self->reference, batch->inputs + row * problem->widths[0]);
        if (!could_be_likeliest(logits, problem->widths[problem->layers], classes[row]))
            ok = gr_fail(error, GR_INVALID, "prediction %" PRId64 ": class %d is not the likeliest",
                         row, classes[row]);
    }
    gr_fenced_free(&array);
    return ok;
}

static bool check_trainer(gr_trainer *trainer, const gr_number_format *inputs,
                          const gr_mlp_problem *problem, const gr_batch *batches, int steps,
                          float *losses, double *max_error, double *step_seconds, gr_error *error) {
    comparison self = {.trainer = trainer, .max_error = max_error, .step_seconds = step_seconds};
    bool ok = gr_mlp_reference_init(&self.reference, problem, error) &&
              gr_fenced_alloc(&self.gradients, self.reference.count, sizeof(float), false, error);
    self.reference.inputs = inputs;
    for (int step = 0; ok && step < steps; step++)
        ok = check_step(&self, &batches[step], &losses[step], error) ||
             gr_error_prefix(error, "%s step %d", problem->adamw ? "AdamW" : "SGD", step + 1);
    ok = ok && check_predictions(&self, &batches[0], error);
    gr_mlp_reference_free(&self.reference);
    gr_fenced_free(&self.gradients);
    return ok;
}

typedef struct training_job {
    gr_job job;
    gr_trainer *trainer;
    const gr_batch *batches;
    int count, next;
} training_job;

static bool run(gr_job *job, gr_error *error) {
    training_job *self = (training_job *)job;
    const gr_batch *batch = &self->batches[self->next];
    self->next = (self->next + 1) % self->count;
    float loss = NAN;
    return self->trainer->step(self->trainer, batch, &loss, error) &&
           (isfinite(loss) || gr_fail(error, GR_INVALID, "the loss became %g", loss));
}

static void destroy(gr_job *job) {
    training_job *self = (training_job *)job;
    if (self->trainer)
        self->trainer->destroy(self->trainer);
    gr_free(self);
}

gr_job *gr_checked_mlp(const gr_target *target, const gr_mlp_problem *problem,
                       const gr_batch *batches, int steps, float *losses, double *max_error,
                       gr_error *error) {
    training_job *self = gr_check_alloc(1, sizeof *self, error);
    if (!self)
        return NULL;
    *self =
        (training_job){.job = {.run = run, .destroy = destroy}, .batches = batches, .count = steps};
    self->trainer = target->stage->start_mlp(target->device.name, problem, error);
    if (self->trainer && check_trainer(self->trainer, target->stage->mlp_inputs, problem, batches,
                                       steps, losses, max_error, &self->job.checked_seconds, error))
        return &self->job;
    destroy(&self->job);
    return NULL;
}
