// Trains XOR and the digits on a GPU. Only the device's name differs from chapter 03's loop: the
// data goes up once, and nothing comes back but the numbers that are printed.
#include "data/dataset.h"

#include <gradus/autograd.h>
#include <gradus/layers.h>
#include <gradus/loss.h>
#include <gradus/ops.h>
#include <gradus/optimizer.h>

#include <string.h>

typedef struct lesson {
    const char *name;
    int64_t hidden, batch;
    int epochs;
    double learning_rate, goal; // the goal is a share of the test samples
} lesson;

typedef struct network {
    gr_module *module;
    gr_linear *hidden, *output;
} network;

typedef struct samples {
    gr_tensor *inputs, *labels;
} samples;

static samples upload(gr_context *context, const gr_samples *host, int64_t features) {
    return (samples){gr_from(context, GR_F32, GR_SHAPE(host->count, features), host->inputs),
                     gr_from(context, GR_I32, GR_SHAPE(host->count), host->labels)};
}

static gr_tensor *forward(const network *net, gr_tensor *x) {
    return gr_linear_forward(net->output, gr_tanh(gr_linear_forward(net->hidden, x)));
}

// Queues the kernels of one step, and waits for none of them.
static void step(gr_context *context, const network *net, gr_optimizer *optimizer, samples all,
                 int64_t start, int64_t stop) {
    gr_scope scope = gr_scope_begin(context);
    gr_tensor *logits = forward(net, gr_slice(all.inputs, 0, start, stop, 1));
    gr_tensor *loss = gr_cross_entropy(logits, gr_slice(all.labels, 0, start, stop, 1));
    gr_module_zero_grad(net->module);
    gr_backward(loss);
    gr_optimizer_step(optimizer);
    gr_scope_end(scope);
}

static bool learn(gr_context *context, lesson plan, const gr_dataset *data) {
    network net = {.module = gr_module_create(context, GR_F32)};
    net.hidden = gr_linear_create(net.module, "hidden", data->features, plan.hidden);
    net.output = gr_linear_create(net.module, "output", plan.hidden, data->classes);
    gr_optimizer *optimizer = gr_adamw(net.module, plan.learning_rate);

    samples train = upload(context, &data->train, data->features);
    int steps = 0;
    for (int epoch = 0; epoch < plan.epochs; epoch++)
        for (int64_t start = 0; start + plan.batch <= data->train.count; start += plan.batch) {
            step(context, &net, optimizer, train, start, start + plan.batch);
            steps++;
        }

    samples test = upload(context, &data->test, data->features);
    gr_tensor *logits = forward(&net, test.inputs);
    gr_tensor *guesses = gr_cast(gr_argmax(logits, 1), GR_I32);
    double loss = gr_item(gr_cross_entropy(logits, test.labels));
    double share = gr_item(gr_mean(gr_cast(gr_equal(guesses, test.labels), GR_F32), 0));
    if (gr_synchronize(context) != GR_OK)
        return false;
    printf("%-6s  %d steps  test loss %.4f  accuracy %.1f%%\n", plan.name, steps, loss,
           100 * share);
    return share >= plan.goal;
}

static gr_context *open_gpu_or_gpusim(void) {
    gr_context *context = gr_open("cuda:0");
    if (gr_synchronize(context) == GR_OK)
        return context;
    printf("%s\nUsing gpusim:0, which runs the same kernels on the CPU.\n",
           gr_error_message(context));
    gr_close(context);
    return gr_open("gpusim:0");
}

int main(int argc, char **argv) {
    bool asks_for_help = argc == 2 && strcmp(argv[1], "--help") == 0;
    if (argc > 2 || (argc == 2 && argv[1][0] == '-')) {
        fprintf(asks_for_help ? stdout : stderr,
                "Usage: %s [DEVICE]\nThe default is cuda:0, or gpusim:0 if there is no GPU.\n",
                argv[0]);
        return asks_for_help ? 0 : 2;
    }
    gr_samples corners = {4, (float[]){0, 0, 0, 1, 1, 0, 1, 1}, (int32_t[]){0, 1, 1, 0}};
    gr_dataset exclusive_or = {2, 2, corners, corners}, digits;
    gr_error error = {0};
    if (!gr_dataset_digits(&digits, &error)) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }

    gr_context *context = argc == 2 ? gr_open(argv[1]) : open_gpu_or_gpusim();
    if (gr_synchronize(context) == GR_OK)
        printf("Training on %s\n", gr_device_name(context));
    bool learned = learn(context, (lesson){"XOR", 8, 4, 50, 0.1, 1}, &exclusive_or) &&
                   learn(context, (lesson){"digits", 32, 64, 3, 0.02, 0.9}, &digits);
    if (gr_synchronize(context) != GR_OK)
        fprintf(stderr, "%s\n", gr_error_message(context));
    gr_close(context);
    gr_dataset_free(&digits);
    return learned ? 0 : 1;
}
