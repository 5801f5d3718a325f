// Counts what a training step asks of the driver.
#include "checks.h"

#include "base/alloc.h"

#include <stdlib.h>

enum { BATCH = 6, WORDS = 5, WIDTH = 16, WARM_UP = 3 };

// It uploads a batch, runs all five kinds of instruction, and reads the loss.
static double train(gr_module *module, const gr_embedding *words, const gr_linear *head,
                    gr_optimizer *optimizer) {
    gr_scope scope = gr_scope_begin(context);
    gr_tensor *text =
        gr_from(context, GR_I32, GR_SHAPE(BATCH + 1), (int32_t[]){0, 1, 2, 3, 4, 0, 1});
    gr_tensor *hidden = gr_tanh(gr_embedding_forward(words, gr_slice(text, 0, 0, BATCH, 1)));
    gr_tensor *loss =
        gr_cross_entropy(gr_linear_forward(head, hidden), gr_slice(text, 0, 1, BATCH + 1, 1));
    gr_module_zero_grad(module);
    gr_backward(loss);
    gr_optimizer_step(optimizer);
    double value = gr_item(loss);
    gr_scope_end(scope);
    assert_ok(context);
    return value;
}

TEST_ON_DEVICE(a_warm_step_is_one_submission_and_creates_nothing) {
    const gr_gpu_counts *counts = &gr_vulkan_device_of(context->backend)->gpu.counts;
    gr_module *module = gr_module_create(context, GR_F32);
    gr_embedding *words = gr_embedding_create(module, "words", WORDS, WIDTH);
    gr_linear *head = gr_linear_create(module, "head", WIDTH, WORDS);
    gr_optimizer *optimizer = gr_adamw(module, 0.02);
    gr_optimizer_set(optimizer, GR_CLIP_NORM, 1);

    double loss = 0;
    for (int step = 0; step < WARM_UP; step++)
        loss = train(module, words, head, optimizer);
    assert_true(counts->objects > 0);
    for (int step = 0; step < 4; step++) {
        gr_gpu_counts before = *counts;
        uint64_t host_allocations = gr_allocation_count();
        double next = train(module, words, head, optimizer);
        assert_true(next < loss);
        loss = next;
        assert_true(counts->dispatches - before.dispatches > 20);
        assert_int_equal(counts->submissions - before.submissions, 1);
        assert_int_equal(counts->objects, before.objects);
        assert_int_equal(gr_allocation_count(), host_allocations);
    }
    gr_module_destroy(module);
}

enum { ROWS = 150, COLUMNS = 70 };

// All five kinds of instruction, each over several workgroups, on numbers that round.
static gr_gpu_counts differentiate(const char *budget, float gradient[ROWS * COLUMNS]) {
    setenv("GRADUS_VULKAN_BUDGET", budget, 1);
    gr_context *own = gr_open(gr_device_name(context));
    unsetenv("GRADUS_VULKAN_BUDGET");
    int32_t picks[ROWS];
    for (int i = 0; i < ROWS * COLUMNS; i++) {
        gradient[i] = (float)(i * 37 % 101) / 303;
        picks[i % ROWS] = i * i % ROWS;
    }
    gr_tensor *table = gr_require_grad(gr_from(own, GR_F32, GR_SHAPE(ROWS, COLUMNS), gradient));
    gr_tensor *labels = gr_from(own, GR_I32, GR_SHAPE(ROWS), picks);
    gr_backward(gr_cross_entropy(
        gr_matmul(gr_gather_rows(table, labels), gr_transpose(table, 0, 1)), labels));
    gr_read(gr_grad(table), gradient, sizeof(float[ROWS * COLUMNS]));
    assert_ok(own);
    gr_gpu_counts counts = gr_vulkan_device_of(own->backend)->gpu.counts;
    gr_close(own);
    return counts;
}

TEST_ON_DEVICE(a_step_in_many_submissions_keeps_its_bits) {
    static float whole[ROWS * COLUMNS], cut[ROWS * COLUMNS];
    gr_gpu_counts usual = differentiate("", whole), small = differentiate("3000000", cut);
    assert_memory_equal(whole, cut, sizeof whole);
    assert_true(usual.submissions <= 2 && small.submissions > 20);
    assert_true(small.dispatches > usual.dispatches && small.largest_cost <= 3000000);
}

int check_step(void) {
    return RUN_TESTS();
}
