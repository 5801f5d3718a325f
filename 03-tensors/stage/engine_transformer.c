// The `transformer` workload on the tensor API.
#include "engine_stage.h"

#include "base/alloc.h"
#include "engine_session.h"

#include <gradus/autograd.h>
#include <gradus/gpt.h>
#include <gradus/loss.h>
#include <gradus/optimizer.h>

typedef struct transformer_job {
    gr_job job;
    gr_transformer_problem problem;
    gr_context *context;
    gr_module *model;
    gr_gpt *gpt;
    gr_optimizer *optimizer;
} transformer_job;

// Returns the loss on the problem's batch, and leaves its gradients in the model.
static gr_tensor *differentiate(const transformer_job *self) {
    gr_shape shape = GR_SHAPE(self->problem.shape.batch, self->problem.shape.time);
    gr_tensor *tokens = gr_from(self->context, GR_I32, shape, self->problem.tokens);
    gr_tensor *targets = gr_from(self->context, GR_I32, shape, self->problem.targets);
    gr_scope scope = gr_scope_begin(self->context);
    gr_tensor *loss = gr_cross_entropy(gr_gpt_forward(self->gpt, tokens), targets);
    gr_module_zero_grad(self->model);
    gr_backward(loss);
    return gr_scope_return(scope, loss);
}

static bool run(gr_job *job, gr_error *error) {
    transformer_job *self = (transformer_job *)job;
    gr_scope scope = gr_scope_begin(self->context);
    gr_tensor *loss = differentiate(self);
    gr_optimizer_step(self->optimizer);
    *self->problem.loss = (float)gr_item(loss);
    gr_scope_end(scope);
    return gr_engine_check(self->context, error);
}

static bool fetch(gr_job *job, gr_error *error) {
    transformer_job *self = (transformer_job *)job;
    gr_engine_read_gradients(self->model, self->problem.gradients);
    return gr_engine_check(self->context, error);
}

static void destroy(gr_job *job) {
    gr_close(((transformer_job *)job)->context);
    gr_free(job);
}

static transformer_job open_model(const char *device, gr_dtype dtype,
                                  const gr_transformer_problem *problem, const void *parameters) {
    const gr_transformer_shape *shape = &problem->shape;
    transformer_job self = {.job = {.run = run, .fetch = fetch, .destroy = destroy},
                            .problem = *problem,
                            .context = gr_open(device)};
    self.model = gr_module_create(self.context, dtype);
    self.gpt = gr_gpt_create(self.model, shape->vocabulary, shape->context, shape->width,
                             shape->heads, shape->layers);
    gr_engine_write_parameters(self.model, parameters);
    return self;
}

gr_job *gr_engine_start_transformer(const char *device, const gr_transformer_problem *problem,
                                    gr_error *error) {
    transformer_job *self = gr_alloc(1, sizeof *self);
    if (!self) {
        gr_fail(error, GR_NO_MEMORY, "out of memory");
        return NULL;
    }
    *self = open_model(device, GR_F32, problem, problem->parameters);
    self->optimizer = gr_adamw(self->model, problem->learning_rate);
    return gr_engine_started(&self->job, self->context, error);
}

bool gr_engine_exact_transformer(const gr_transformer_problem *problem, const double *parameters,
                                 double *loss, double *gradients, gr_error *error) {
    transformer_job self = open_model("ref", GR_F64, problem, parameters);
    *loss = gr_item(differentiate(&self));
    gr_engine_read_gradients(self.model, gradients);
    bool done = gr_engine_check(self.context, error);
    gr_close(self.context);
    return done;
}
