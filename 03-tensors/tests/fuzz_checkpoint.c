// A checkpoint, for the model of the sample. If it is refused the weights are as they were, and
// either way training goes on.
#include "fuzz/fuzz.h"
#include "tensor/core.h"

#include <gradus/autograd.h>
#include <gradus/checkpoint.h>
#include <gradus/layers.h>
#include <gradus/ops.h>

static double sum_of_weights(gr_module *module) {
    double sum = 0;
    for (int i = 0; i < gr_module_size(module); i++)
        sum += gr_item(gr_sum(gr_module_parameter(module, i), GR_ALL_AXES));
    return sum;
}

bool gr_fuzz_one(const char *input, size_t size) {
    gr_fuzz_write("checkpoint", input, size);
    gr_context *context = gr_open("ref");
    gr_set_precision(context, GR_PRECISION_F16);
    gr_module *module = gr_module_create(context, GR_F32);
    gr_linear *first = gr_linear_create(module, "0", 3, 5);
    gr_linear *second = gr_linear_create(module, "2", 5, 2);
    gr_optimizer *optimizer = gr_adamw(module, 0.1);

    double before = sum_of_weights(module);
    bool loaded = gr_checkpoint_load(optimizer, "checkpoint", &(int64_t){0}) == GR_OK ||
                  gr_fuzz_refused(&context->error, "checkpoint: ");
    GR_HOLDS(loaded || sum_of_weights(module) == before);
    if (loaded) {
        gr_tensor *x = gr_uniform(context, GR_F32, GR_SHAPE(1, 3), -1, 1);
        gr_optimizer_backward(
            optimizer, gr_sum(gr_linear_forward(second, gr_linear_forward(first, x)), GR_ALL_AXES));
        GR_HOLDS(gr_optimizer_step(optimizer) == GR_OK);
    }
    gr_close(context);
    return loaded;
}
