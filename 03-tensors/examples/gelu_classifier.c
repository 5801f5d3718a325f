// An 8-16-3 network with GELU and AdamW learns a rule that no straight line can: which of the first
// three inputs is furthest from zero. The other five are noise. The argument names the device.
#include <gradus/autograd.h>
#include <gradus/layers.h>
#include <gradus/loss.h>
#include <gradus/ops.h>
#include <gradus/optimizer.h>

enum { INPUTS = 8, HIDDEN = 16, CLASSES = 3, BATCH = 32, STEPS = 900 };

typedef struct batch {
    gr_tensor *logits, *labels;
} batch;

// Draws new samples, so the network never sees one twice, and runs them through the layers.
static batch try_samples(gr_context *context, gr_linear *const *layers, int64_t count) {
    gr_tensor *x = gr_normal(context, GR_F32, GR_SHAPE(count, INPUTS), 0, 1);
    gr_tensor *telling = gr_slice(x, 1, 0, CLASSES, 1);
    return (batch){.logits = gr_linear_forward(layers[1], gr_gelu(gr_linear_forward(layers[0], x))),
                   .labels = gr_argmax(gr_mul(telling, telling), 1)};
}

int main(int argc, char **argv) {
    gr_context *context = gr_open(argc > 1 ? argv[1] : "auto");
    gr_module *model = gr_module_create(context, GR_F32);
    gr_linear *layers[2];
    layers[0] = gr_linear_create(model, "hidden", INPUTS, HIDDEN);
    layers[1] = gr_linear_create(model, "output", HIDDEN, CLASSES);
    // AdamW sizes each weight's step by that weight's own gradients, so one rate suits them all.
    gr_optimizer *optimizer = gr_adamw(model, 0.01);

    for (int step = 0; step <= STEPS && gr_synchronize(context) == GR_OK; step++) {
        gr_scope scope = gr_scope_begin(context);
        batch train = try_samples(context, layers, BATCH);
        gr_tensor *loss = gr_cross_entropy(train.logits, train.labels);
        gr_module_zero_grad(model);
        gr_backward(loss);
        gr_optimizer_step(optimizer);
        if (step % 300 == 0)
            printf("step %3d  loss %.4f\n", step, gr_item(loss));
        gr_scope_end(scope);
    }

    batch test = try_samples(context, layers, 1000);
    gr_tensor *hits = gr_equal(gr_argmax(test.logits, 1), test.labels);
    double share = gr_item(gr_sum(hits, 0)) / (double)gr_count(hits);
    if (gr_synchronize(context) == GR_OK)
        printf("accuracy on new samples: %.1f%%, where guessing gives 33.3%%\n", 100 * share);
    else
        fprintf(stderr, "%s\n", gr_error_message(context));
    gr_close(context);
    return share >= 0.9 ? 0 : 1;
}
