// The training step whose cost is reported.
#include "cost/gpt_step.h"

#include <gradus/autograd.h>
#include <gradus/loss.h>
#include <gradus/ops.h>

const gr_gpt_sizes gr_gpt2_presets[] = {{50257, 1024, 768, 12, 12},
                                        {50257, 1024, 1024, 16, 24},
                                        {50257, 1024, 1280, 20, 36},
                                        {50257, 1024, 1600, 25, 48}};

gr_gpt_trainer gr_start_gpt_trainer(gr_context *context, gr_gpt_sizes sizes, int64_t batch,
                                    int64_t length) {
    gr_gpt_trainer t = {.context = context, .module = gr_module_create(context, GR_F32)};
    t.gpt = gr_gpt_create(t.module, sizes.vocabulary, sizes.context, sizes.width, sizes.heads,
                          sizes.layers);
    t.optimizer = gr_adamw(t.module, 3e-4);
    t.tokens = gr_keep(gr_zeros(context, GR_I32, GR_SHAPE(batch, length)));
    t.targets = gr_keep(gr_zeros(context, GR_I32, GR_SHAPE(batch * length)));
    gr_synchronize(context);
    return t;
}

void gr_take_gpt_step(gr_gpt_trainer *t) {
    gr_release(t->loss);
    gr_scope scope = gr_scope_begin(t->context);
    gr_tensor *logits = gr_gpt_forward(t->gpt, t->tokens);
    t->loss = gr_keep(
        gr_cross_entropy(gr_reshape(logits, GR_SHAPE(gr_count(t->targets), -1)), t->targets));
    gr_module_zero_grad(t->module);
    gr_backward(t->loss);
    gr_scope_end(scope); // before the optimizer runs the step, so that none of that must be stored
    gr_optimizer_step(t->optimizer);
}

const gr_cost *gr_count_gpt_step(gr_gpt_trainer *trainer) {
    enum { FIRST_STEPS = 2 };
    for (int i = 0; i < FIRST_STEPS; i++)
        gr_take_gpt_step(trainer);
    gr_take_cost(trainer->context);
    gr_take_gpt_step(trainer);
    return gr_take_cost(trainer->context);
}
