#include "unsteady.h"

#include "base/random.h"

#include <gradus/autograd.h>
#include <gradus/ops.h>

enum { BATCH = 8, INPUTS = 4, HIDDEN = 32 };

static gr_tensor *noise(gr_context *context, int columns, gr_random *random) {
    float values[BATCH * HIDDEN];
    for (int i = 0; i < BATCH * columns; i++)
        values[i] = (float)gr_random_uniform(random, -1, 1);
    return gr_from(context, GR_F32, GR_SHAPE(BATCH, columns), values);
}

rnn make_rnn(gr_context *context) {
    rnn self = {context, .model = gr_module_create(context, GR_F32)};
    self.input = gr_linear_create(self.model, "input", INPUTS, HIDDEN);
    self.recurrent = gr_linear_create(self.model, "recurrent", HIDDEN, HIDDEN);
    self.optimizer = gr_adamw(self.model, 1e-3);
    return self;
}

double train_rnn(const rnn *self, int length) {
    gr_random random = {(uint64_t)length};
    gr_scope outer = gr_scope_begin(self->context), inner = gr_scope_begin(self->context);
    gr_tensor *state = noise(self->context, HIDDEN, &random);
    for (int i = 0; i < length; i++) {
        gr_tensor *x = gr_linear_forward(self->input, noise(self->context, INPUTS, &random));
        state = gr_tanh(gr_add(x, gr_linear_forward(self->recurrent, state)));
    }
    gr_tensor *loss = gr_scope_return(inner, gr_mean(gr_mul(state, state), GR_ALL_AXES));
    gr_module_zero_grad(self->model);
    gr_backward(loss);
    gr_optimizer_step(self->optimizer);
    double value = gr_item(loss);
    gr_scope_end(outer);
    return value;
}

double run_chain(gr_context *context, int ops, uint64_t seed) {
    static gr_tensor *(*const unary[])(gr_tensor *) = {gr_tanh, gr_negate, gr_relu};
    static gr_tensor *(*const binary[])(gr_tensor *, gr_tensor *) = {gr_add, gr_sub, gr_mul};
    gr_random random = {seed};
    gr_scope outer = gr_scope_begin(context), inner = gr_scope_begin(context);
    gr_tensor *x = noise(context, HIDDEN, &random), *y = x;
    for (int i = 0; i < ops; i++) {
        uint64_t op = gr_random_below(&random, 6);
        y = op < 3 ? unary[op](y) : binary[op - 3](y, x);
    }
    double sum = gr_item(gr_scope_return(inner, gr_sum(y, GR_ALL_AXES)));
    gr_scope_end(outer);
    return sum;
}
