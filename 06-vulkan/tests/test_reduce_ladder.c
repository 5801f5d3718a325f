// The reduction ladder, at the counts and subgroup sizes that the harness's checks do not reach.
#include "base/alloc.h"
#include "base/testing.h"
#include "ladder/vulkan_ladders.h"
#include "vulkan_gpu.h"

#include <stdio.h>
#include <stdlib.h>

static gr_vulkan_device *device;
static gr_error error;

static void succeed(bool ok) {
    if (!ok)
        fail_msg("%s", error.message);
}

// `skew` is in floats. The total follows the values, in the same buffer.
static void expect_sum(int rung, const float *values, int64_t count, size_t skew, double expected) {
    size_t offset = skew * sizeof(float), bytes = (size_t)count * sizeof(float);
    gr_gpu_buffer *buffer = gr_gpu_allocate(&device->gpu, offset + bytes + sizeof(float), &error);
    gr_gpu_span in = {buffer, offset, bytes, false},
                out = {buffer, offset + bytes, sizeof(float), true};
    float total = 0;
    succeed(buffer && gr_gpu_upload(&device->gpu, buffer, offset, values, bytes, &error) &&
            gr_gpu_run_reduce_rung(&device->gpu, &gr_vulkan_ladders, rung, in, out, &error) &&
            gr_gpu_download(&device->gpu, buffer, out.offset, &total, sizeof total, &error));
    gr_gpu_release(&device->gpu, buffer);
    if (total != expected)
        fail_msg("%s: %lld floats add up to %.9g, not %.9g", gr_vulkan_ladders.reduce[rung].name,
                 (long long)count, expected, total);
}

TEST(one_to_64_is_2080_at_this_subgroup_size) {
    const char *size = getenv("GRADUS_EXPECTED_SUBGROUP");
    if (size)
        assert_int_equal(device->subgroup_size, strtol(size, NULL, 10));
    float values[64];
    for (int i = 0; i < 64; i++)
        values[i] = (float)(i + 1);
    for (int rung = 0; rung < gr_vulkan_ladders.reduce_length; rung++)
        for (size_t skew = 0; skew < 4; skew++)
            expect_sum(rung, values, 64, skew, 2080);
}

// No value is 0, so a lost one shows, and the sums stay small enough to be exact.
static void expect_long_sum(int rung, int64_t count) {
    static const float CYCLE[] = {1, 2, -1, -3, 2, 1, -1};
    float *values = gr_alloc((size_t)count, sizeof *values);
    assert_non_null(values);
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        values[i] = CYCLE[i % 7];
        sum += values[i];
    }
    expect_sum(rung, values, count, 1, sum);
    gr_free(values);
}

TEST(more_values_than_a_loop_may_count) {
    for (int rung = 0; rung < gr_vulkan_ladders.reduce_length; rung++)
        expect_long_sum(rung, 300007);
}

// Past 128 MiB, where some devices' descriptors end. It takes three passes.
TEST(more_bytes_than_a_descriptor_may_hold) {
    expect_long_sum(gr_vulkan_ladders.reduce_length - 1, (1 << 25) + 4101);
}

TEST(loops_that_would_be_cut_are_refused) {
    gr_vulkan_device impatient = {.gpu.most_iterations = 100};
    gr_error refusal = {0};
    gr_gpu_span none = {0};
    assert_false(
        gr_gpu_run_reduce_rung(&impatient.gpu, &gr_vulkan_ladders, 0, none, none, &refusal));
    assert_contains(refusal.message, "iterations");
}

int main(int argc, char **argv) {
    gr_stage_device devices[GR_MAX_STAGE_DEVICES];
    gr_vulkan_stage_devices(devices);
    const char *absence = devices[0].unavailable;
    if (devices[0].emulated && getenv("GRADUS_HARDWARE_ONLY"))
        absence = "there is no real GPU";
    if (*absence) {
        printf("skipped: %s\n", absence);
        return GR_TEST_SKIPPED;
    }
    device = (gr_vulkan_device *)gr_vulkan_stage_open(argc > 1 ? argv[1] : "vulkan:0", &error);
    if (!device) {
        puts(error.message);
        return 1;
    }
    int failed = RUN_TESTS();
    gr_vulkan_close(device);
    return failed;
}
