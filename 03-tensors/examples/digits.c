// Trains a classifier of handwritten digits, on the device that the argument names.
#include "data/dataset.h"

#include <gradus/autograd.h>
#include <gradus/layers.h>
#include <gradus/loss.h>
#include <gradus/ops.h>
#include <gradus/optimizer.h>

enum { HIDDEN = 32, BATCH = 64, EPOCHS = 10 };

typedef struct network {
    gr_module *module;
    gr_linear *hidden, *output;
} network;

static gr_tensor *forward(const network *net, gr_tensor *x) {
    return gr_linear_forward(net->output, gr_relu(gr_linear_forward(net->hidden, x)));
}

// Returns the last batch's loss.
static double train_epoch(gr_context *context, const network *net, gr_optimizer *optimizer,
                          gr_tensor *inputs, gr_tensor *labels) {
    double last_loss = 0;
    int64_t count = gr_count(labels);
    for (int64_t start = 0; start < count; start += BATCH) {
        int64_t stop = start + BATCH < count ? start + BATCH : count;
        gr_scope scope = gr_scope_begin(context);
        gr_tensor *logits = forward(net, gr_slice(inputs, 0, start, stop, 1));
        gr_tensor *loss = gr_cross_entropy(logits, gr_slice(labels, 0, start, stop, 1));
        gr_module_zero_grad(net->module);
        gr_backward(loss);
        gr_optimizer_step(optimizer);
        if (stop == count)
            last_loss = gr_item(loss);
        gr_scope_end(scope);
    }
    return last_loss;
}

static double accuracy(gr_context *context, const network *net, const gr_dataset *data) {
    const gr_samples *test = &data->test;
    gr_record_gradients(context, false);
    gr_tensor *x = gr_from(context, GR_F32, GR_SHAPE(test->count, data->features), test->inputs);
    gr_tensor *guesses = gr_argmax(forward(net, x), 1);
    int64_t right = 0;
    for (int64_t i = 0; i < test->count; i++)
        right += gr_item(gr_slice(guesses, 0, i, i + 1, 1)) == test->labels[i];
    return (double)right / (double)test->count;
}

int main(int argc, char **argv) {
    gr_dataset data;
    gr_error error = {0};
    if (!gr_dataset_digits(&data, &error)) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }

    gr_context *context = gr_open(argc > 1 ? argv[1] : "auto");
    network net = {.module = gr_module_create(context, GR_F32)};
    net.hidden = gr_linear_create(net.module, "hidden", data.features, HIDDEN);
    net.output = gr_linear_create(net.module, "output", HIDDEN, data.classes);
    gr_optimizer *optimizer = gr_adamw(net.module, 0.01);

    const gr_samples *train = &data.train;
    gr_tensor *inputs =
        gr_from(context, GR_F32, GR_SHAPE(train->count, data.features), train->inputs);
    gr_tensor *labels = gr_from(context, GR_I32, GR_SHAPE(train->count), train->labels);
    for (int epoch = 1; epoch <= EPOCHS && gr_synchronize(context) == GR_OK; epoch++) {
        double loss = train_epoch(context, &net, optimizer, inputs, labels);
        if (epoch == 1 || epoch % 5 == 0)
            printf("epoch %2d  loss %.4f\n", epoch, loss);
    }

    double share = accuracy(context, &net, &data);
    if (gr_synchronize(context) == GR_OK)
        printf("test accuracy on %s: %.1f%%\n", gr_device_name(context), 100 * share);
    else
        fprintf(stderr, "%s\n", gr_error_message(context));
    gr_close(context);
    gr_dataset_free(&data);
    return share >= 0.9 ? 0 : 1;
}
