// Trains the digits three times from the same start, on the device that the argument names: in f32,
// and with the inputs of every product rounded to bf16 and to f16.
#include "data/dataset.h"

#include <gradus/autograd.h>
#include <gradus/layers.h>
#include <gradus/loss.h>
#include <gradus/ops.h>
#include <gradus/optimizer.h>

#include <math.h>

enum { HIDDEN = 32, BATCH = 128, EPOCHS = 8 };

static gr_tensor *forward(gr_linear *const layers[2], gr_tensor *x) {
    return gr_linear_forward(layers[1], gr_relu(gr_linear_forward(layers[0], x)));
}

static gr_tensor *inputs_of(gr_context *context, const gr_dataset *data,
                            const gr_samples *samples) {
    return gr_from(context, GR_F32, GR_SHAPE(samples->count, data->features), samples->inputs);
}

static gr_tensor *labels_of(gr_context *context, const gr_samples *samples) {
    return gr_from(context, GR_I32, GR_SHAPE(samples->count), samples->labels);
}

// Returns the test accuracy in percent.
static double train(gr_context *context, const gr_dataset *data, gr_precision precision) {
    gr_set_precision(context, precision);
    gr_module *module = gr_module_create(context, GR_F32);
    gr_linear *layers[2];
    layers[0] = gr_linear_create(module, "hidden", data->features, HIDDEN);
    layers[1] = gr_linear_create(module, "output", HIDDEN, data->classes);
    gr_optimizer *optimizer = gr_adamw(module, 0.02);

    gr_tensor *inputs = inputs_of(context, data, &data->train);
    gr_tensor *labels = labels_of(context, &data->train);
    int64_t batches = data->train.count / BATCH;
    for (int64_t step = 0; step < EPOCHS * batches; step++) {
        int64_t start = step % batches * BATCH;
        gr_scope scope = gr_scope_begin(context);
        gr_tensor *logits = forward(layers, gr_slice(inputs, 0, start, start + BATCH, 1));
        gr_tensor *loss = gr_cross_entropy(logits, gr_slice(labels, 0, start, start + BATCH, 1));
        gr_module_zero_grad(module);
        gr_optimizer_backward(optimizer, loss);
        gr_optimizer_step(optimizer);
        gr_scope_end(scope);
    }

    gr_tensor *guesses = gr_argmax(forward(layers, inputs_of(context, data, &data->test)), 1);
    int64_t right = 0;
    for (int64_t i = 0; i < data->test.count; i++)
        right += gr_item(gr_slice(guesses, 0, i, i + 1, 1)) == data->test.labels[i];
    return 100 * (double)right / (double)data->test.count;
}

int main(int argc, char **argv) {
    static const gr_precision precisions[] = {GR_PRECISION_F32, GR_PRECISION_BF16,
                                              GR_PRECISION_F16};
    static const char *const names[] = {"f32", "bf16", "f16"};
    gr_dataset data;
    gr_error error = {0};
    bool ok = gr_dataset_digits(&data, &error);
    if (!ok)
        fprintf(stderr, "%s\n", error.message);

    double accuracies[3];
    for (int i = 0; ok && i < 3; i++) {
        gr_context *context = gr_open(argc > 1 ? argv[1] : "auto");
        accuracies[i] = train(context, &data, precisions[i]);
        const char *units = gr_matrix_units(context);
        ok = gr_synchronize(context) == GR_OK;
        if (ok)
            printf("%-4s  %.1f%% on %s, %s\n", names[i], accuracies[i], gr_device_name(context),
                   units ? units : "no matrix units");
        else
            fprintf(stderr, "%s\n", gr_error_message(context));
        gr_close(context);
        ok = ok && accuracies[i] >= 90 && fabs(accuracies[i] - accuracies[0]) <= 1;
    }
    gr_dataset_free(&data);
    return ok ? 0 : 1;
}
