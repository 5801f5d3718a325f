// Times the training step of an MLP, with a fresh batch from the host each time and the loss read
// back. The model's code is the same whichever way it runs.
#include "base/clock.h"
#include "base/random.h"

#include <gradus/autograd.h>
#include <gradus/fusion.h>
#include <gradus/layers.h>
#include <gradus/loss.h>
#include <gradus/ops.h>
#include <gradus/optimizer.h>

#include <math.h>
#include <string.h>

typedef struct network {
    const char *name;
    int inputs, hidden, classes, batch, steps;
    gr_tensor *(*activation)(gr_tensor *x);
} network;

static const network networks[] = {{"tiny", 8, 16, 3, 32, 2000, gr_gelu},
                                   {"fashion", 784, 256, 10, 128, 100, gr_relu}};

enum { SAMPLES = 1024, MOST_INPUTS = 784, FIRST_STEPS = 3, ROUNDS = 10 };

static float inputs[SAMPLES * MOST_INPUTS];
static int32_t labels[SAMPLES];

typedef struct trainer {
    const network *net;
    gr_context *context;
    gr_module *model;
    gr_linear *hidden, *output;
    gr_optimizer *optimizer;
    gr_tensor *x, *labels, *loss;
    gr_replay *replay;
    int next; // sample
} trainer;

// A sample's class is whichever of its first inputs is the largest.
static void make_samples(const network *net) {
    gr_random random = {1};
    for (int i = 0; i < SAMPLES; i++) {
        float *x = inputs + (ptrdiff_t)i * net->inputs;
        for (int j = 0; j < net->inputs; j++) {
            x[j] = (float)gr_random_uniform(&random, -1, 1);
            labels[i] = j < net->classes && x[j] > x[labels[i]] ? j : labels[i];
        }
    }
}

static void load_batch(trainer *t) {
    size_t rows = (size_t)t->net->batch, columns = (size_t)t->net->inputs;
    gr_write(t->x, inputs + (size_t)t->next * columns, rows * columns * sizeof *inputs);
    gr_write(t->labels, labels + t->next, rows * sizeof *labels);
    t->next = (t->next + t->net->batch) % SAMPLES;
}

static void compute_step(trainer *t) {
    gr_release(t->loss);
    gr_scope scope = gr_scope_begin(t->context);
    gr_tensor *hidden = t->net->activation(gr_linear_forward(t->hidden, t->x));
    t->loss = gr_keep(gr_cross_entropy(gr_linear_forward(t->output, hidden), t->labels));
    gr_module_zero_grad(t->model);
    gr_backward(t->loss);
    gr_scope_end(scope); // before the optimizer runs the step, so that none of that must be stored
    gr_optimizer_step(t->optimizer);
}

static double take_step(trainer *t, bool replays) {
    load_batch(t);
    if (t->replay) {
        gr_replay_run(t->replay);
    } else if (replays) {
        gr_capture_begin(t->context);
        compute_step(t);
        t->replay = gr_capture_end(t->context);
    } else {
        compute_step(t);
    }
    return gr_item(t->loss);
}

static trainer start(const network *net, const char *device) {
    trainer t = {.net = net, .context = gr_open(device)};
    t.model = gr_module_create(t.context, GR_F32);
    t.hidden = gr_linear_create(t.model, "hidden", net->inputs, net->hidden);
    t.output = gr_linear_create(t.model, "output", net->hidden, net->classes);
    t.optimizer = gr_adamw(t.model, 1e-3);
    t.x = gr_zeros(t.context, GR_F32, GR_SHAPE(net->batch, net->inputs));
    t.labels = gr_zeros(t.context, GR_I32, GR_SHAPE(net->batch));
    return t;
}

static bool train(const network *net, const char *device, const char *mode) {
    double began = gr_seconds(), first = NAN, last = NAN, best = INFINITY;
    trainer t = start(net, device);
    for (int i = 0; i < FIRST_STEPS; i++)
        first = take_step(&t, false);
    double starting = gr_seconds() - began;

    bool replays = strcmp(mode, "replay") == 0, profiles = strcmp(mode, "profile") == 0;
    if (profiles)
        gr_set_profiling(t.context, true);
    for (int round = 0; round < ROUNDS; round++) {
        began = gr_seconds();
        for (int i = 0; i < net->steps; i++)
            last = take_step(&t, replays);
        best = fmin(best, (gr_seconds() - began) / net->steps);
    }
    const char *profile = profiles ? gr_explain(t.context, GR_REPORT_PROFILE) : "";
    if (gr_synchronize(t.context) == GR_OK)
        printf("%sstart %.1f ms, step %.2f us, loss %.6f to %.6f\n", profile, 1e3 * starting,
               1e6 * best, first, last);
    else
        fprintf(stderr, "%s\n", gr_error_message(t.context));
    gr_close(t.context);
    return last < first / 2;
}

int main(int argc, char **argv) {
    const char *mode = argc == 4 ? argv[3] : "";
    bool known = argc == 3 || strcmp(mode, "replay") == 0 || strcmp(mode, "profile") == 0;
    for (size_t i = 0; known && i < sizeof networks / sizeof *networks; i++) {
        if (strcmp(argv[1], networks[i].name) == 0) {
            make_samples(&networks[i]);
            return train(&networks[i], argv[2], mode) ? 0 : 1;
        }
    }
    fprintf(stderr, "Usage: %s tiny|fashion DEVICE [replay|profile]\n", argv[0]);
    return 2;
}
