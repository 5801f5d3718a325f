// Trains on the digits with one replica on each device that is named, and compares that with the
// first device alone.
#include "data/dataset.h"

#include <gradus/layers.h>
#include <gradus/loss.h>
#include <gradus/ops.h>
#include <gradus/parallel.h>

#include <math.h>

enum { MOST_DEVICES = 8, STEPS = 5, BATCH = 100, WIDTH = 32 };

typedef struct job {
    gr_dataset data;
    double losses[STEPS];
} job;

static void train(gr_group *group, void *argument) {
    job *self = argument;
    gr_context *context = gr_group_context(group);
    int64_t rank = gr_group_rank(group), size = gr_group_size(group);
    int64_t features = self->data.features;
    gr_seed(context, (uint64_t)rank);
    gr_module *model = gr_module_create(context, GR_F32);
    gr_linear *hidden = gr_linear_create(model, "hidden", features, WIDTH);
    gr_linear *output = gr_linear_create(model, "output", WIDTH, self->data.classes);
    gr_optimizer *optimizer = gr_adamw(model, 0.01);
    gr_group_replicate(group, optimizer);

    int64_t begin = BATCH * rank / size, rows = BATCH * (rank + 1) / size - begin;
    for (int64_t step = 0; step < STEPS; step++) {
        gr_scope scope = gr_scope_begin(context);
        int64_t first = step * BATCH + begin;
        gr_tensor *x = gr_from(context, GR_F32, GR_SHAPE(rows, features),
                               self->data.train.inputs + first * features);
        gr_tensor *y = gr_from(context, GR_I32, GR_SHAPE(rows), self->data.train.labels + first);
        gr_tensor *logits = gr_linear_forward(output, gr_relu(gr_linear_forward(hidden, x)));
        double loss =
            gr_group_step(group, optimizer, gr_cross_entropy(logits, y), (double)rows / BATCH);
        if (rank == 0)
            self->losses[step] = loss;
        gr_scope_end(scope);
    }
    gr_module_destroy(model);
}

int main(int argc, char **argv) {
    int count = argc - 1;
    if (count < 1 || count > MOST_DEVICES) {
        fprintf(stderr, "usage: %s DEVICE...   with up to %d\n", argv[0], MOST_DEVICES);
        return 2;
    }
    job alone = {0};
    gr_error error = {0};
    if (!gr_dataset_digits(&alone.data, &error)) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    job together = alone;
    gr_context *devices[MOST_DEVICES];
    for (int i = 0; i < count; i++)
        devices[i] = gr_open(argv[1 + i]);
    bool ok = gr_group_run(devices, 1, train, &alone) == GR_OK &&
              gr_group_run(devices, count, train, &together) == GR_OK;
    if (ok)
        printf("step  one device  %d replicas\n", count);
    else
        fprintf(stderr, "%s\n", gr_error_message(devices[0]));
    for (int step = 0; ok && step < STEPS; step++) {
        printf("%4d  %10.5f  %10.5f\n", step + 1, alone.losses[step], together.losses[step]);
        ok = fabs(alone.losses[step] - together.losses[step]) < 1e-5;
    }
    for (int i = 0; i < count; i++)
        gr_close(devices[i]);
    gr_dataset_free(&alone.data);
    return !ok;
}
