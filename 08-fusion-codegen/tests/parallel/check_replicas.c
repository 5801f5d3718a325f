// Data-parallel steps, against the same steps on one device.
#include "devices.h"

#include "base/alloc.h"
#include "threads.h"

#include <gradus/quantize.h>

#include <math.h>
#include <string.h>

enum { STEPS = 5, FEATURES = 6, WIDTH = 10, CLASSES = 3, LONGEST_BATCH = 16 };

typedef struct run {
    int64_t batch;
    gr_precision precision;
    double losses[GR_MOST_RANKS][STEPS];
    float weights[GR_MOST_RANKS][WIDTH * FEATURES];
    int64_t step_bytes; // that rank 0 sent in its last step
} run;

static gr_tensor *loss_of(gr_context *own, gr_linear *const *layers, int64_t first, int64_t rows) {
    float inputs[LONGEST_BATCH * FEATURES];
    int32_t labels[LONGEST_BATCH];
    for (int64_t i = 0; i < rows * FEATURES; i++)
        inputs[i] = (float)sin((double)(first * FEATURES + i));
    for (int64_t row = 0; row < rows; row++)
        labels[row] = (int32_t)((first + row) % CLASSES);
    gr_tensor *x = gr_from(own, GR_F32, GR_SHAPE(rows, FEATURES), inputs);
    return gr_cross_entropy(gr_linear_forward(layers[1], gr_tanh(gr_linear_forward(layers[0], x))),
                            gr_from(own, GR_I32, GR_SHAPE(rows), labels));
}

// Only rank 0 has the right weights and settings, and it has taken a step by itself.
static void train(gr_group *group, void *data) {
    run *self = data;
    gr_context *own = gr_group_context(group);
    int rank = gr_group_rank(group);
    gr_seed(own, (uint64_t)rank);
    gr_set_precision(own, self->precision);
    gr_module *module = gr_module_create(own, GR_F32);
    gr_linear *const layers[] = {gr_linear_create(module, "0", FEATURES, WIDTH),
                                 gr_linear_create(module, "1", WIDTH, CLASSES)};
    gr_optimizer *optimizer = gr_adamw(module, rank == 0 ? 0.05 : 7);
    if (rank == 0) {
        gr_optimizer_set(optimizer, GR_CLIP_NORM, 0.5);
        gr_optimizer_backward(optimizer, loss_of(own, layers, 100, self->batch));
        gr_optimizer_step(optimizer);
    }
    gr_group_replicate(group, optimizer);

    gr_range part = gr_share(self->batch, 1, rank, gr_group_size(group));
    int64_t rows = part.end - part.begin;
    for (int step = 0; step < STEPS; step++) {
        gr_scope scope = gr_scope_begin(own);
        group->bytes_sent = 0;
        gr_tensor *loss = loss_of(own, layers, step * self->batch + part.begin, rows ? rows : 1);
        self->losses[rank][step] =
            gr_group_step(group, optimizer, loss, (double)rows / (double)self->batch);
        gr_scope_end(scope);
    }
    if (rank == 0)
        self->step_bytes = group->team->collective == &gr_ring ? group->bytes_sent : -1;
    gr_read(gr_module_parameter(module, 0), self->weights[rank], sizeof *self->weights);
    gr_module_destroy(module);
    gr_set_precision(own, GR_PRECISION_F32);
}

static bool are_alike(const gr_context *a, const gr_context *b) {
    return strncmp(gr_device_name(a), gr_device_name(b), 3) == 0 &&
           !a->backend->inner == !b->backend->inner;
}

static run compare_with_one(int64_t batch, gr_precision precision, double tolerance) {
    run alone = {batch, precision, .step_bytes = 0}, together = alone;
    assert_int_equal(gr_group_run(devices, 1, train, &alone), GR_OK);
    run_group(train, &together);
    for (int rank = 0; rank < device_count; rank++) {
        for (int step = 0; step < STEPS; step++) {
            assert_close(together.losses[rank][step], alone.losses[0][step], tolerance);
            assert_true(together.losses[rank][step] == together.losses[0][step]);
        }
        for (int other = 0; other < rank; other++)
            if (are_alike(devices[rank], devices[other]))
                assert_memory_equal(together.weights[rank], together.weights[other],
                                    sizeof *together.weights);
    }
    return together;
}

TEST_ON_ALL(losses_equal_one_device_s_at_any_batch) {
    const int64_t batches[] = {12, 7, 2, 1};
    for (size_t i = 0; i < GR_COUNT(batches); i++)
        compare_with_one(batches[i], GR_PRECISION_F32, 1e-5);
}

// A line of notes and the four parameters, each padded to lines of 16 floats.
TEST_ON_ALL(a_step_sends_the_gradient_round_once) {
    int64_t n = device_count, bytes = (16 + 64 + 16 + 32 + 16) * (int64_t)sizeof(float);
    int64_t sent = compare_with_one(12, GR_PRECISION_F32, 1e-5).step_bytes;
    if (sent >= 0) // each of the chunks is rounded to a whole float
        assert_in_range(sent, 2 * (n - 1) * bytes / n - (144 % n ? 8 : 0),
                        2 * (n - 1) * bytes / n + (144 % n ? 8 : 0));
}

TEST_ON_ALL(loss_scaling_keeps_replicas_equal) {
    compare_with_one(7, GR_PRECISION_F16, 5e-3);
}

// The samples' gradients are 1 to 5. On two ranks the mean of the means would be 2.75.
static void descend_once(gr_group *group, void *data) {
    gr_context *own = gr_group_context(group);
    int rank = gr_group_rank(group);
    gr_module *module = gr_module_create(own, GR_F32);
    gr_linear_create(module, "unused", 1, 1);
    gr_tensor *weight = gr_module_find(module, "unused.bias");
    gr_optimizer *optimizer = gr_sgd(module, 1, 0);
    gr_group_replicate(group, optimizer);
    gr_range part = gr_share(5, 1, rank, gr_group_size(group));
    int64_t rows = part.end - part.begin;
    gr_tensor *samples = gr_from(own, GR_F32, GR_SHAPE(rows ? rows : 1),
                                 (const float[]){1, 2, 3, 4, 5} + part.begin);
    double before = gr_item(weight);
    gr_group_step(group, optimizer, gr_mean(gr_mul(samples, weight), 0), (double)rows / 5);
    ((double *)data)[rank] = before - gr_item(weight);
    gr_module_destroy(module);
}

TEST_ON_ALL(gradients_are_weighted_by_their_share) {
    double gradients[GR_MOST_RANKS];
    run_group(descend_once, gradients);
    for (int rank = 0; rank < device_count; rank++)
        assert_close(gradients[rank], 3, 1e-6);
}

// All use the first weight, only the last rank the second, and nobody the third.
static void descend_with_decay(gr_group *group, void *data) {
    gr_context *own = gr_group_context(group);
    int rank = gr_group_rank(group), size = gr_group_size(group);
    gr_module *module = gr_module_create(own, GR_F32);
    const char *const names[] = {"all", "one", "none"};
    gr_tensor *weights[3];
    for (int i = 0; i < 3; i++)
        weights[i] = gr_module_add(module, names[i], gr_full(own, GR_F32, GR_SCALAR, 8));
    gr_optimizer *optimizer = gr_sgd(module, 1, 0);
    gr_optimizer_set(optimizer, GR_WEIGHT_DECAY, 0.5);
    gr_group_replicate(group, optimizer);
    for (int step = 0; step < 2; step++) {
        gr_tensor *loss = gr_scale(weights[0], 1);
        gr_group_step(group, optimizer,
                      rank == size - 1 ? gr_add(loss, gr_scale(weights[1], 2 * size)) : loss,
                      1.0 / size);
    }
    for (int i = 0; i < 3; i++)
        ((double(*)[3])data)[rank][i] = gr_item(weights[i]);
    gr_module_destroy(module);
}

TEST_ON_ALL(a_parameter_that_nobody_uses_does_not_decay) {
    double weights[GR_MOST_RANKS][3];
    run_group(descend_with_decay, weights);
    for (int rank = 0; rank < device_count; rank++) {
        assert_close(weights[rank][0], 0.5, 1e-6);
        assert_close(weights[rank][1], -1, 1e-6);
        assert_close(weights[rank][2], 8, 0);
    }
}

// Only the last rank has the infinity. Each rank notes its status and its weight.
static void descend_to_infinity(gr_group *group, void *data) {
    gr_context *own = gr_group_context(group);
    int rank = gr_group_rank(group), size = gr_group_size(group);
    gr_module *module = gr_module_create(own, GR_F32);
    gr_tensor *weight = gr_module_add(module, "weight", gr_full(own, GR_F32, GR_SCALAR, 2));
    gr_optimizer *optimizer = gr_adamw(module, 1);
    gr_group_replicate(group, optimizer);
    gr_group_step(group, optimizer, gr_scale(weight, rank == size - 1 ? INFINITY : 1), 1.0 / size);
    double *notes = ((double(*)[2])data)[rank];
    notes[0] = gr_synchronize(own);
    gr_clear_error(own);
    notes[1] = gr_item(weight);
    gr_module_destroy(module);
}

TEST_ON_ALL(one_infinite_gradient_holds_back_every_replica) {
    double notes[GR_MOST_RANKS][2];
    run_group(descend_to_infinity, notes);
    for (int rank = 0; rank < device_count; rank++) {
        assert_int_equal(notes[rank][0], GR_NOT_FINITE);
        assert_close(notes[rank][1], 2, 0);
    }
}

typedef struct shared_base {
    double last_value; // of the last rank's quantized weights; the others have 1
    gr_status status[GR_MOST_RANKS];
} shared_base;

static void replicate_beside_quantized_weights(gr_group *group, void *data) {
    shared_base *base = data;
    gr_context *own = gr_group_context(group);
    int rank = gr_group_rank(group);
    double value = rank == gr_group_size(group) - 1 ? base->last_value : 1;
    gr_module *module = gr_module_create(own, GR_F32);
    gr_module_register(module, "base",
                       gr_quantize(gr_full(own, GR_F32, GR_SHAPE(2, 32), value), "q4_0"));
    gr_module_add(module, "adapter", gr_zeros(own, GR_F32, GR_SCALAR));
    base->status[rank] = gr_group_replicate(group, gr_sgd(module, 1, 0));
    gr_module_destroy(module);
}

TEST_ON_ALL(weights_that_cannot_be_sent_must_be_equal) {
    run_group(replicate_beside_quantized_weights, &(shared_base){.last_value = 1});
    shared_base base = {.last_value = 2};
    gr_group_run(devices, device_count, replicate_beside_quantized_weights, &base);
    assert_contains(gr_error_message(devices[device_count - 1]), "\"base\" differs from rank 0's");
    for (int rank = 0; rank < device_count; rank++) {
        assert_int_not_equal(base.status[rank], GR_OK);
        gr_clear_error(devices[rank]);
    }
}
