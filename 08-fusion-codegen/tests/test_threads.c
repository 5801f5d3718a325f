// Contexts on several threads at once, each of which must get what one gets alone. It is meant for
// ThreadSanitizer. The arguments are devices; or --race, which shows that it sees a planted one.
#include "base/testing.h"
#include "faults/pupil.h"
#include "tensor/core.h"
#include "threads.h"

#include <gradus/ops.h>

#include <pthread.h>
#include <string.h>

enum { THREADS = 3 };

typedef struct outcome {
    const char *device;
    gr_error failure;
    float weights[PUPIL_WEIGHTS];
    double sum;
} outcome;

static char **devices;

// On the CPU, each of these is large enough to be shared out among threads.
static double multiply_and_reduce(gr_context *context) {
    int64_t side = strcmp(gr_device_name(context), "cpu") == 0 ? 400 : 8;
    gr_tensor *x = gr_uniform(context, GR_F32, GR_SHAPE(side, side), -1, 1);
    gr_tensor *y = gr_softmax(gr_gelu(gr_matmul(x, x)), -1);
    return gr_item(gr_sum(gr_sum(gr_mul(y, x), 0), GR_ALL_AXES));
}

static void *work(void *argument) {
    outcome *result = argument;
    pupil self = {.context = gr_open(result->device)};
    build_pupil(&self);
    for (int64_t step = 1; step <= 3; step++)
        train_pupil(&self, step, 4);
    result->sum = multiply_and_reduce(self.context);
    read_weights(&self, result->weights);
    result->failure = self.context->error;
    gr_close(self.context);
    return NULL;
}

TEST(each_gets_what_one_gets_alone) {
    for (char **device = devices; *device; device++) {
        // The threads go first, so that they race to set up whatever the process shares.
        outcome results[THREADS], alone = {.device = *device};
        pthread_t threads[THREADS];
        for (int i = 0; i < THREADS; i++) {
            results[i] = alone;
            assert_int_equal(pthread_create(&threads[i], NULL, work, &results[i]), 0);
        }
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
        work(&alone);
        for (int i = 0; i < THREADS; i++) {
            assert_string_equal(results[i].failure.message, "");
            assert_memory_equal(results[i].weights, alone.weights, sizeof alone.weights);
            assert_close(results[i].sum, alone.sum, 0);
        }
    }
}

static void add_unguarded(void *total, int task, int tasks) {
    for (int i = 0; i < 1000 * tasks; i++)
        *(volatile int *)total += task;
    // Each waits for the other, or else one thread might run both. Relaxed, this orders nothing.
    static atomic_int done;
    atomic_fetch_add_explicit(&done, 1, memory_order_relaxed);
    while (atomic_load_explicit(&done, memory_order_relaxed) < tasks)
        continue;
}

int main(int argc, char **argv) {
    devices = argv + 1;
    if (argc == 2 && strcmp(*devices, "--race") == 0) {
        gr_set_thread_count(2);
        gr_parallel(2, add_unguarded, &(int){0});
        return 0;
    }
    return argc < 2 || RUN_TESTS();
}
