// Builds and trains the model.
#include "pupil.h"

#include <gradus/autograd.h>
#include <gradus/loss.h>
#include <gradus/ops.h>

void build_pupil(pupil *self) {
    gr_seed(self->context, 1);
    self->module = gr_module_create(self->context, GR_F32);
    self->embedding = gr_embedding_create(self->module, "table", TOKENS, WIDTH);
    self->norm = gr_layer_norm_create(self->module, "norm", WIDTH);
    self->guess = gr_linear_create(self->module, "guess", WIDTH, TOKENS);
    self->optimizer = gr_adamw(self->module, PUPIL_RATE);
}

gr_tensor *study(const pupil *self, int64_t rows, int64_t columns) {
    int32_t tokens[LONGEST_BATCH + 1];
    for (int32_t i = 0; i <= rows * columns; i++)
        tokens[i] = i % TOKENS;
    gr_scope scope = gr_scope_begin(self->context);
    gr_tensor *x = gr_embedding_forward(
        self->embedding, gr_from(self->context, GR_I32, GR_SHAPE(rows, columns), tokens));
    gr_tensor *loss =
        gr_cross_entropy(gr_linear_forward(self->guess, gr_layer_norm_forward(self->norm, x)),
                         gr_from(self->context, GR_I32, GR_SHAPE(rows, columns), tokens + 1));
    gr_module_zero_grad(self->module);
    gr_backward(loss);
    return gr_scope_return(scope, loss);
}

void train_pupil(const pupil *self, int64_t rows, int64_t columns) {
    gr_scope scope = gr_scope_begin(self->context);
    study(self, rows, columns);
    gr_optimizer_step(self->optimizer);
    gr_scope_end(scope);
}

void read_weights(const pupil *self, float weights[PUPIL_WEIGHTS]) {
    for (int i = 0; i < gr_module_size(self->module); i++) {
        gr_tensor *parameter = gr_module_parameter(self->module, i);
        gr_read(parameter, weights, (size_t)gr_count(parameter) * sizeof *weights);
        weights += gr_count(parameter);
    }
}
