// The `chain` workload on the tensor API.
#include "engine_stage.h"

#include "autograd/tape.h"
#include "base/alloc.h"
#include "engine_session.h"

#include <gradus/autograd.h>
#include <gradus/ops.h>

typedef struct chain_job {
    gr_job job;
    gr_chain_problem problem;
    gr_context *context;
    gr_tensor *inputs[GR_MAX_CHAIN_INPUTS], *output_gradient;
    gr_tensor *output; // of the last run
} chain_job;

static void hand_down(const gr_node *node, gr_tensor *grad) {
    (void)grad;
    gr_accumulate(node->inputs[0], gr_saved(node, 0));
}

gr_tensor *gr_loss_with_gradient(gr_tensor *y, gr_tensor *given) {
    gr_call call = GR_CALL(y);
    if (!gr_enter(&call))
        return NULL;
    gr_tensor *loss = gr_zeros(call.context, gr_dtype_of(y), GR_SCALAR);
    return gr_record(&call, loss, (gr_derivative){hand_down, .saved = {given}});
}

static gr_tensor *forward(const chain_job *self) {
    gr_tensor *x = self->inputs[0], *a = self->inputs[1], *b = self->inputs[2];
    if (self->problem.kind == GR_CHAIN_GELU)
        return gr_gelu(gr_add(gr_mul(x, a), b));
    if (self->problem.kind == GR_CHAIN_SOFTMAX)
        return gr_softmax(x, -1);
    return gr_normalize(x, a, b, self->problem.epsilon);
}

static bool run(gr_job *job, gr_error *error) {
    chain_job *self = (chain_job *)job;
    gr_release(self->output);
    for (int i = 0; i < GR_MAX_CHAIN_INPUTS; i++)
        gr_zero_grad(self->inputs[i]);
    gr_scope scope = gr_scope_begin(self->context);
    self->output = gr_keep(forward(self));
    gr_backward(gr_loss_with_gradient(self->output, self->output_gradient));
    gr_scope_end(scope);
    return gr_engine_check(self->context, error);
}

static bool fetch(gr_job *job, gr_error *error) {
    chain_job *self = (chain_job *)job;
    gr_scope scope = gr_scope_begin(self->context);
    gr_engine_read(self->output, self->problem.output);
    for (int i = 0; i < GR_MAX_CHAIN_INPUTS && self->inputs[i]; i++)
        gr_engine_read(gr_grad(self->inputs[i]), self->problem.gradients[i]);
    gr_scope_end(scope);
    return gr_engine_check(self->context, error);
}

static void destroy(gr_job *job) {
    gr_close(((chain_job *)job)->context);
    gr_free(job);
}

static gr_tensor *upload(gr_context *context, gr_dtype dtype, gr_shape shape, const float *values) {
    gr_scope scope = gr_scope_begin(context);
    return gr_scope_return(scope, gr_cast(gr_from(context, GR_F32, shape, values), dtype));
}

static chain_job open_chain(const char *device, gr_dtype dtype, const gr_chain_problem *problem) {
    chain_job self = {.job = {.run = run, .fetch = fetch, .destroy = destroy},
                      .problem = *problem,
                      .context = gr_open(device)};
    gr_shape whole = GR_SHAPE(problem->rows, problem->columns), row = GR_SHAPE(problem->columns);
    for (int i = 0; i < GR_MAX_CHAIN_INPUTS && problem->inputs[i]; i++) {
        gr_shape shape = i > 0 && problem->kind == GR_CHAIN_LAYER_NORM ? row : whole;
        self.inputs[i] = gr_require_grad(upload(self.context, dtype, shape, problem->inputs[i]));
    }
    self.output_gradient = upload(self.context, dtype, whole, problem->output_gradient);
    return self;
}

gr_job *gr_engine_start_chain(const char *device, const gr_chain_problem *problem,
                              gr_error *error) {
    chain_job *self = gr_alloc(1, sizeof *self);
    if (!self) {
        gr_fail(error, GR_NO_MEMORY, "out of memory");
        return NULL;
    }
    *self = open_chain(device, GR_F32, problem);
    return gr_engine_started(&self->job, self->context, error);
}

bool gr_engine_exact_chain(const gr_chain_problem *problem, double *output,
                           double *const *gradients, gr_error *error) {
    chain_job self = open_chain("ref", GR_F64, problem);
    run(&self.job, error);
    gr_engine_read(self.output, output);
    for (int i = 0; i < GR_MAX_CHAIN_INPUTS && self.inputs[i]; i++)
        gr_engine_read(gr_grad(self.inputs[i]), gradients[i]);
    bool done = gr_engine_check(self.context, error);
    gr_close(self.context);
    return done;
}
