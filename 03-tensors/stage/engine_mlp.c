// The `mlp` workload: a training loop on the tensor API.
#include "engine_stage.h"

#include "base/alloc.h"
#include "engine_session.h"

#include <gradus/autograd.h>
#include <gradus/layers.h>
#include <gradus/loss.h>
#include <gradus/ops.h>
#include <gradus/optimizer.h>

typedef struct mlp_trainer {
    gr_trainer trainer;
    gr_context *context;
    gr_module *model;
    gr_optimizer *optimizer;
    gr_linear *layers[GR_MAX_MLP_LAYERS];
    int layer_count;
    int64_t features;
} mlp_trainer;

static gr_tensor *forward(const mlp_trainer *self, const gr_batch *batch) {
    gr_tensor *x =
        gr_from(self->context, GR_F32, GR_SHAPE(batch->rows, self->features), batch->inputs);
    for (int i = 0; i < self->layer_count; i++)
        x = gr_linear_forward(self->layers[i], i > 0 ? gr_relu(x) : x);
    return x;
}

static bool step(gr_trainer *trainer, const gr_batch *batch, float *loss, gr_error *error) {
    mlp_trainer *self = (mlp_trainer *)trainer;
    gr_scope scope = gr_scope_begin(self->context);
    gr_tensor *labels = gr_from(self->context, GR_I32, GR_SHAPE(batch->rows), batch->labels);
    gr_tensor *mean_loss = gr_keep(gr_cross_entropy(forward(self, batch), labels));
    gr_module_zero_grad(self->model);
    gr_backward(mean_loss);
    gr_scope_end(scope); // a back end that fuses need not store what nobody holds
    gr_optimizer_step(self->optimizer);
    *loss = (float)gr_item(mean_loss);
    gr_release(mean_loss);
    return gr_engine_check(self->context, error);
}

static bool gradients(gr_trainer *trainer, float *values, gr_error *error) {
    mlp_trainer *self = (mlp_trainer *)trainer;
    gr_engine_read_gradients(self->model, values);
    return gr_engine_check(self->context, error);
}

static bool predict(gr_trainer *trainer, const gr_batch *batch, int32_t *classes, gr_error *error) {
    mlp_trainer *self = (mlp_trainer *)trainer;
    gr_scope scope = gr_scope_begin(self->context);
    gr_record_gradients(self->context, false);
    gr_tensor *likeliest = gr_cast(gr_argmax(forward(self, batch), -1), GR_I32);
    gr_read(likeliest, classes, (size_t)batch->rows * sizeof *classes);
    gr_record_gradients(self->context, true);
    gr_scope_end(scope);
    return gr_engine_check(self->context, error);
}

static void destroy(gr_trainer *trainer) {
    gr_close(((mlp_trainer *)trainer)->context);
    gr_free(trainer);
}

gr_trainer *gr_engine_start_mixed_mlp(const char *device, const gr_mlp_problem *problem,
                                      gr_precision precision, gr_error *error) {
    mlp_trainer *self = gr_alloc(1, sizeof *self);
    if (!self) {
        gr_fail(error, GR_NO_MEMORY, "out of memory");
        return NULL;
    }
    *self = (mlp_trainer){.trainer = {step, gradients, predict, destroy},
                          .context = gr_open(device),
                          .layer_count = problem->layers,
                          .features = problem->widths[0]};
    gr_set_precision(self->context, precision);
    self->model = gr_module_create(self->context, GR_F32);
    for (int i = 0; i < problem->layers; i++) {
        char name[16];
        snprintf(name, sizeof name, "%d", i);
        self->layers[i] =
            gr_linear_create(self->model, name, problem->widths[i], problem->widths[i + 1]);
    }
    gr_engine_write_parameters(self->model, problem->parameters);
    self->optimizer = problem->adamw ? gr_adamw(self->model, problem->learning_rate)
                                     : gr_sgd(self->model, problem->learning_rate, 0);
    if (gr_engine_check(self->context, error))
        return &self->trainer;
    destroy(&self->trainer);
    return NULL;
}

gr_trainer *gr_engine_start_mlp(const char *device, const gr_mlp_problem *problem,
                                gr_error *error) {
    return gr_engine_start_mixed_mlp(device, problem, GR_PRECISION_F32, error);
}
