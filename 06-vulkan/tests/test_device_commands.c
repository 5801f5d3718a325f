// Dispatches: their barriers, their submissions, their limits and their clock.
#include "base/alloc.h"
#include "base/clock.h"
#include "device/fixture.h"

#include <string.h>

static int64_t barriers_for(affine run) {
    int64_t before = device->gpu.counts.barriers;
    run.count = 256;
    run.stride = run.factor = 1;
    assert_works(try_affine(run));
    return device->gpu.counts.barriers - before;
}

BOTH_WAYS(only_a_hazard_gets_a_barrier) {
    gr_gpu_buffer *a = sequence(256, 0, 1), *b = sequence(256, 0, 0), *c = sequence(512, 0, 0);
    assert_works(gr_gpu_synchronize(&device->gpu, &error));
    assert_int_equal(barriers_for((affine){.x = a, .y = b}), 0);
    assert_int_equal(barriers_for((affine){.x = a, .y = c}), 0);                // both read a
    assert_int_equal(barriers_for((affine){.x = a, .y = c, .y_from = 256}), 0); // c's other half
    assert_int_equal(barriers_for((affine){.x = b, .y = c}), 1);                // b was written
    assert_int_equal(barriers_for((affine){.x = a, .y = b}), 1);                // b was read
    assert_int_equal(barriers_for((affine){.x = a, .y = b}), 1);                // b was written
    assert_int_equal(barriers_for((affine){.x = b, .y = c, .y_from = 256}), 1); // read after write
    assert_sequence(b, 0, 256, 0, 3);
    assert_sequence(c, 0, 256, 0, 2);
    assert_sequence(c, 256, 256, 0, 4);
}

TEST(a_hazard_is_not_forgotten_in_a_long_list) {
    static gr_vulkan_hazards hazards;
    int barriers = 0;
    for (uint64_t i = 0; i <= GR_VULKAN_REMEMBERED; i++)
        barriers += gr_vulkan_needs_barrier(&hazards, &(gr_vulkan_access){NULL, i, 1, true}, 1);
    assert_int_equal(barriers, 1);
}

BOTH_WAYS(a_warm_step_is_one_submission_and_creates_nothing) {
    enum { WORDS = 50000, LAYERS = 300 };
    static uint32_t examples[WORDS];
    gr_gpu_buffer *flag = sequence(3, 0, 0), *loss = sequence(1, 0, 0);
    for (uint32_t step = 1; step <= 3; step++) {
        gr_gpu_counts before = device->gpu.counts;
        uint64_t allocations = gr_allocation_count();
        examples[0] = step;
        gr_gpu_buffer *batch = gr_gpu_allocate(&device->gpu, sizeof examples, &error);
        assert_works(gr_gpu_upload(&device->gpu, batch, 0, examples, sizeof examples, &error));
        for (int i = 0; i < LAYERS; i++)
            add(loss, batch, 1);
        add(flag, batch, 3);
        gr_gpu_release(&device->gpu, batch);

        uint32_t loss_value, flag_value[3], total = step * (step + 1) / 2;
        assert_works(gr_gpu_download(&device->gpu, loss, 0, &loss_value, 4, &error));
        assert_works(gr_gpu_download(&device->gpu, flag, 0, flag_value, 12, &error));
        assert_int_equal(loss_value, LAYERS * total);
        assert_int_equal(flag_value[0], total);
        assert_int_equal(device->gpu.counts.submissions - before.submissions, 1);
        assert_int_equal(device->gpu.counts.dispatches - before.dispatches, LAYERS + 1);
        assert_int_equal(device->gpu.counts.objects == before.objects, step > 1);
        assert_int_equal(gr_allocation_count() == allocations, step > 1);
    }
}

OPENS_ITS_OWN(work_goes_on_into_further_batches) {
    open_with(NULL, NULL);
    enum { RUNS = 2 * GR_VULKAN_BATCH_COMMANDS + 10 };
    gr_gpu_buffer *x = sequence(1, 1, 0), *y = sequence(1, 0, 0);
    for (uint32_t i = 1; i <= RUNS; i++)
        assert_works(try_affine((affine){.count = 1, .factor = i, .x = x, .y = y}));
    assert_sequence(y, 0, 1, RUNS * (RUNS + 1) / 2, 0);
    assert_int_equal(device->gpu.counts.submissions, 3);
}

OPENS_ITS_OWN(each_set_of_constants_is_compiled_once) {
    open_with(NULL, NULL);
    gr_gpu_buffer *y = sequence(9, 0, 0);
    for (uint32_t i = 0; i < 6; i++) {
        int64_t before = device->gpu.counts.objects;
        assert_works(try_affine((affine){.count = 9, .addend = 1 + i % 3, .y = y})); // with no x
        assert_int_equal(device->gpu.counts.objects > before, i < 3);
    }
    assert_sequence(y, 0, 9, 12, 0);
}

static void check_every_offset(void) {
    gr_gpu_buffer *x = sequence(200, 0, 1);
    for (uint32_t from = 0; from < 70; from++) {
        gr_gpu_buffer *y = sequence(200, 0, 0);
        affine run = {100, 1, 3, 0, x, y, .x_from = from, .y_from = from + 1};
        assert_works(try_affine(run));
        assert_sequence(y, 0, from + 1, 0, 0);
        assert_sequence(y, from + 1, 100, 3 * from, 3);
        assert_sequence(y, from + 101, 99 - from, 0, 0);
        gr_gpu_release(&device->gpu, y);
    }
}

OPENS_ITS_OWN(an_array_may_start_at_any_element) {
    const char *const ways[][2] = {
        {"GRADUS_VULKAN_FAR", "0"}, {"GRADUS_VULKAN_FAR", "1"}, {"GRADUS_VULKAN_RANGE", "404"}};
    int64_t objects[3];
    for (int i = 0; i < 3; i++) {
        open_with(ways[i][0], ways[i][1]);
        check_every_offset();
        objects[i] = device->gpu.counts.objects;
        close_device(state);
    }
    assert_true(objects[2] > objects[0]); // some offsets fit that range, so it took both variants
}

OPENS_ITS_OWN(groups_beyond_the_limit_each_run_once) {
    open_with("GRADUS_VULKAN_GROUPS", "65535"); // the least that a device may allow
    enum { COUNT = 8 * 65535 + 9 };
    gr_gpu_buffer *x = sequence(COUNT, 1, 1), *y = sequence(COUNT, 0, 0);
    add(y, x, COUNT);
    assert_sequence(y, 0, COUNT, 1, 1);
    assert_int_equal(device->gpu.counts.dispatches, 2);
}

OPENS_ITS_OWN(the_probe_finds_the_driver_that_cuts_loops) {
    open_with(NULL, NULL);
    if (strstr(device->driver, "llvmpipe Mesa 22."))
        assert_int_equal(device->gpu.most_iterations, 65535);
    else if (!device->gpu.emulated || strstr(device->driver, "Mesa 26.2"))
        assert_int_equal(device->gpu.most_iterations, INT64_MAX);
    assert_true(device->gpu.most_iterations >= 65535);
}

OPENS_ITS_OWN(the_device_s_clock_runs_within_the_host_s) {
    open_with(NULL, NULL);
    gr_gpu_buffer *x = sequence(100000, 0, 1), *y = sequence(100000, 0, 0);
    double seconds = 0;
    assert_fails(gr_gpu_stop_clock(&device->gpu, &seconds, &error), GR_INVALID, "not started");
    for (int i = 0; i < 2; i++) {
        double start = gr_seconds();
        assert_works(gr_gpu_start_clock(&device->gpu, &error));
        add(y, x, 100000);
        assert_works(gr_gpu_stop_clock(&device->gpu, &seconds, &error));
        assert_true(seconds > 0 && seconds <= gr_seconds() - start);
    }
}

int main(void) {
    return hardware_is_missing() ? GR_TEST_SKIPPED : RUN_TESTS();
}
