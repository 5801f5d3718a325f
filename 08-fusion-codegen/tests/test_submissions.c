// On Vulkan, generated kernels and replays keep to a submission's budget, and to their bits.
#include "backend/vulkan_backend.h"
#include "fused/fused.h"

#include <stdlib.h>

enum { ROWS = 200, COLUMNS = 60, COUNT = ROWS * COLUMNS };

// A product with an epilogue, and a kernel that folds rows.
static void step(gr_tensor *x, gr_tensor *w) {
    gr_scope scope = gr_scope_begin(context);
    gr_assign(x, gr_softmax(gr_add(gr_tanh(gr_matmul(x, w)), x), 1));
    gr_scope_end(scope);
}

// Returns what the last replay alone submitted.
static gr_gpu_counts run(const char *budget, float values[COUNT]) {
    setenv("GRADUS_VULKAN_BUDGET", budget, 1);
    context = gr_open("fused:vulkan:0");
    for (int i = 0; i < COUNT; i++)
        values[i] = (float)(i * 37 % 101) / 101;
    gr_tensor *x = gr_from(context, GR_F32, GR_SHAPE(ROWS, COLUMNS), values);
    gr_tensor *w = gr_from(context, GR_F32, GR_SHAPE(COLUMNS, COLUMNS), values);
    gr_capture_begin(context);
    step(x, w);
    gr_replay *replay = gr_capture_end(context);
    gr_replay_run(replay);
    assert_ok(context);

    gr_gpu_counts *counts = &gr_vulkan_device_of(context->backend->inner)->gpu.counts;
    *counts = (gr_gpu_counts){0};
    gr_replay_run(replay);
    assert_ok(context);
    gr_gpu_counts replayed = *counts;
    gr_read(x, values, sizeof(float[COUNT]));
    assert_ok(context);
    gr_close(context);
    return replayed;
}

TEST(a_replay_of_generated_kernels_is_cut_and_keeps_its_bits) {
    static float whole[COUNT], cut[COUNT];
    gr_gpu_counts usual = run("", whole), small = run("1000000", cut);
    assert_memory_equal(whole, cut, sizeof whole);
    assert_true(usual.dispatches == 1 && small.dispatches == 1); // both were replays
    assert_int_equal(usual.submissions, 1);
    assert_int_equal(small.cost, usual.cost);
    assert_true(small.largest_cost <= 1000000);

    // Beside the product, the softmax must at least read its input three times.
    int64_t product = (int64_t)7 * 2 * gr_gpu_tile_cost(32, 32, COLUMNS);
    assert_true(usual.cost - product > (int64_t)sizeof(float[3][COUNT]) * GR_GPU_BYTE_COST);
}
