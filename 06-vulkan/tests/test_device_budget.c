// No submission goes beyond its budget, whatever kind of command fills it.
#include "device/fixture.h"

enum { GROUPS = 10, BUDGET = GROUPS * AFFINE_GROUP_COST, WORDS = 8 * GROUPS };

static int open_with_a_small_budget(void **transfers) {
    open_device(transfers);
    gr_vulkan_logical_of(device)->settings.budget = BUDGET;
    return 0;
}

static void start_counting(void) {
    assert_works(gr_gpu_synchronize(&device->gpu, &error));
    device->gpu.counts = (gr_gpu_counts){0};
}

static void assert_submitted(int64_t submissions, int64_t cost, int64_t largest_cost) {
    assert_works(gr_gpu_synchronize(&device->gpu, &error));
    assert_int_equal(device->gpu.counts.submissions, submissions);
    assert_int_equal(device->gpu.counts.cost, cost);
    assert_int_equal(device->gpu.counts.largest_cost, largest_cost);
}

#define ON_A_BUDGET(test) BOTH_WAYS_WITH(test, open_with_a_small_budget)

ON_A_BUDGET(small_dispatches_fill_a_submission) {
    gr_gpu_buffer *x = sequence(WORDS, 1, 1), *y = sequence(WORDS, 0, 0);
    start_counting();
    for (int i = 0; i < 5; i++)
        add(y, x, WORDS / 2);
    assert_submitted(3, 5 * BUDGET / 2, BUDGET);
    assert_sequence(y, 0, WORDS / 2, 5, 5);
}

ON_A_BUDGET(a_large_dispatch_is_cut_into_equal_pieces) {
    enum { COUNT = 8 * 32 };
    gr_gpu_buffer *x = sequence(COUNT, 1, 1), *y = sequence(COUNT, 0, 0);
    start_counting();
    add(y, x, COUNT);
    assert_submitted(4, (int64_t)32 * AFFINE_GROUP_COST, (int64_t)8 * AFFINE_GROUP_COST);
    assert_sequence(y, 0, COUNT, 1, 1);
}

ON_A_BUDGET(a_group_beyond_the_budget_goes_alone) {
    gr_gpu_buffer *x = sequence(24, 1, 1), *y = sequence(24, 0, 0);
    start_counting();
    gr_vulkan_logical_of(device)->settings.budget = 1;
    add(y, x, 24);
    assert_submitted(3, (int64_t)3 * AFFINE_GROUP_COST, AFFINE_GROUP_COST);
    assert_sequence(y, 0, 24, 1, 1);
}

ON_A_BUDGET(a_large_copy_is_cut) {
    enum { COUNT = 3 * BUDGET / (2 * GR_GPU_BYTE_COST) / 4 };
    gr_gpu_buffer *x = sequence(COUNT, 1, 1), *y = sequence(COUNT + 1, 0, 0);
    start_counting();
    assert_works(gr_gpu_copy(&device->gpu, y, 4, x, 0, sizeof(uint32_t[COUNT]), &error));
    assert_submitted(3, (int64_t)3 * BUDGET, BUDGET);
    assert_sequence(y, 0, COUNT + 1, 0, 1);
}

// Each addition reads what the one before wrote.
static bool add_in_turn(void *buffers, gr_error *unused) {
    (void)unused;
    gr_gpu_buffer **both = buffers;
    add(both[1], both[0], 2 * WORDS);
    add(both[0], both[1], 2 * WORDS);
    return true;
}

ON_A_BUDGET(a_replay_is_submitted_in_parts) {
    gr_gpu_buffer *both[] = {sequence((size_t)2 * WORDS, 1, 1), sequence((size_t)2 * WORDS, 0, 0)};
    gr_gpu_recording *recording = gr_gpu_record(&device->gpu, 4, add_in_turn, (void *)both, &error);
    assert_works(recording);
    start_counting();
    for (int i = 0; i < 3; i++)
        assert_works(gr_gpu_replay(&device->gpu, recording, &error));
    assert_submitted(12, (int64_t)12 * BUDGET, BUDGET);
    assert_sequence(both[0], 0, (size_t)2 * WORDS, 13, 13); // Fibonacci's numbers
    gr_gpu_forget(&device->gpu, recording);
}

int main(void) {
    return hardware_is_missing() ? GR_TEST_SKIPPED : RUN_TESTS();
}
