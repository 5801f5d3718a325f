// Counts what a training step asks of the driver.
#include "checks.h"

#include "base/alloc.h"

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

static void a_warm_step_is_one_submission_and_creates_nothing(void **state) {
    (void)state;
    const gr_vulkan_counts *counts = &gr_vulkan_device_of(context->backend)->counts;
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
        gr_vulkan_counts before = *counts;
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

int check_step(void) {
    const struct CMUnitTest tests[] = {
        TEST_ON_DEVICE(a_warm_step_is_one_submission_and_creates_nothing),
    };
    return cmocka_run_group_tests_name("step", tests, NULL, NULL);
}
