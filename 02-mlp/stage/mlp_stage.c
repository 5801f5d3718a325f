// The `mlp` workload on scalar values, one sample at a time.
#include "mlp_stage.h"

#include "base/alloc.h"
#include "scalar_stage.h"

#include <gradus/mlp.h>

typedef struct scalar_trainer {
    gr_trainer trainer;
    gr_tape *tape;
    gr_mlp *mlp;
    size_t mark; // the end of the parameters
    size_t features, classes;
    double learning_rate;
    double *sample;
    gr_value *logits;
} scalar_trainer;

// Leaves the logits of one row in `self->logits`, in place of the last row's.
static void forward(scalar_trainer *self, const gr_batch *batch, int64_t row) {
    for (size_t i = 0; i < self->features; i++)
        self->sample[i] = batch->inputs[(size_t)row * self->features + i];
    gr_tape_rewind(self->tape, self->mark);
    gr_mlp_forward(self->mlp, self->sample, self->features, self->logits, self->classes);
}

// Reports a failure once, so that the next batch starts clean.
static bool finish(scalar_trainer *self, gr_error *error) {
    bool succeeded = gr_scalar_stage_check(self->tape, error);
    gr_tape_clear_error(self->tape);
    gr_tape_rewind(self->tape, self->mark);
    return succeeded;
}

static bool step(gr_trainer *trainer, const gr_batch *batch, float *loss, gr_error *error) {
    scalar_trainer *self = (scalar_trainer *)trainer;
    if (batch->rows < 1)
        return gr_fail(error, GR_INVALID, "the batch has no rows");

    gr_tape_zero_grads(self->tape);
    double mean = 0;
    for (int64_t row = 0; row < batch->rows; row++) {
        forward(self, batch, row);
        gr_value share = gr_value_scale(
            gr_value_cross_entropy(self->tape, self->logits, self->classes, batch->labels[row]),
            1 / (double)batch->rows);
        gr_value_backward(share);
        mean += gr_value_data(share);
    }
    gr_value_sgd(self->tape, gr_mlp_parameters(self->mlp), gr_mlp_parameter_count(self->mlp),
                 self->learning_rate);
    *loss = (float)mean;
    return finish(self, error);
}

static bool read_gradients(gr_trainer *trainer, float *gradients, gr_error *error) {
    scalar_trainer *self = (scalar_trainer *)trainer;
    for (size_t i = 0; i < gr_mlp_parameter_count(self->mlp); i++)
        gradients[i] = (float)gr_value_grad(gr_mlp_parameters(self->mlp)[i]);
    return finish(self, error);
}

static bool predict(gr_trainer *trainer, const gr_batch *batch, int32_t *classes, gr_error *error) {
    scalar_trainer *self = (scalar_trainer *)trainer;
    for (int64_t row = 0; row < batch->rows; row++) {
        forward(self, batch, row);
        size_t best = 0;
        for (size_t i = 1; i < self->classes; i++)
            if (gr_value_data(self->logits[i]) > gr_value_data(self->logits[best]))
                best = i;
        classes[row] = (int32_t)best;
    }
    return finish(self, error);
}

static void destroy(gr_trainer *trainer) {
    scalar_trainer *self = (scalar_trainer *)trainer;
    gr_mlp_destroy(self->mlp);
    gr_tape_destroy(self->tape);
    gr_free(self->sample);
    gr_free(self->logits);
    gr_free(self);
}

static bool set_up(scalar_trainer *self, const gr_mlp_problem *problem, gr_error *error) {
    if (problem->adamw)
        return gr_fail(error, GR_UNSUPPORTED, "chapter 02 trains with SGD, not AdamW");
    if (problem->layers < 1 || problem->layers > GR_MAX_MLP_LAYERS)
        return gr_fail(error, GR_INVALID, "an MLP has 1 to %d layers, not %d", GR_MAX_MLP_LAYERS,
                       problem->layers);
    size_t widths[GR_MAX_MLP_LAYERS + 1];
    for (int i = 0; i <= problem->layers; i++)
        widths[i] = (size_t)problem->widths[i];

    self->tape = gr_tape_create();
    self->mlp = gr_mlp_create(self->tape, widths, (size_t)problem->layers + 1, GR_NEURON_RELU, 0);
    if (!gr_scalar_stage_check(self->tape, error))
        return false;
    for (size_t i = 0; i < gr_mlp_parameter_count(self->mlp); i++)
        gr_value_set(gr_mlp_parameters(self->mlp)[i], problem->parameters[i]);

    self->mark = gr_tape_mark(self->tape);
    self->features = widths[0];
    self->classes = widths[problem->layers];
    self->learning_rate = problem->learning_rate;
    self->sample = gr_alloc(self->features, sizeof *self->sample);
    self->logits = gr_alloc(self->classes, sizeof *self->logits);
    return (self->sample && self->logits) || gr_fail(error, GR_NO_MEMORY, "out of memory");
}

static gr_trainer *start_mlp(const char *device, const gr_mlp_problem *problem, gr_error *error) {
    (void)device;
    scalar_trainer *self = gr_alloc(1, sizeof *self);
    if (!self) {
        gr_fail(error, GR_NO_MEMORY, "out of memory");
        return NULL;
    }
    self->trainer = (gr_trainer){step, read_gradients, predict, destroy};
    if (set_up(self, problem, error))
        return &self->trainer;
    destroy(&self->trainer);
    return NULL;
}

const gr_stage gr_mlp_stage = {
    .chapter = "02-mlp",
    .devices = gr_host_devices,
    .start_mlp = start_mlp,
};
