// What attention's kernels ask of memory, held to gpusim's counters. The conformance suite checks
// their results, and would pass just as well if the definition ran in their place.
#include "backend/cuda_backend.h"
#include "conformance/attention_trial.h"

#include <gpusim.h>
#include <stdio.h>

static gr_cuda_device *device;

static void reset_counters(void) {
    gr_cuda_symbol(device->api, "gpusimResetCounters")();
}

static gpusim_counters counters_of(const char *kernel) {
    gpusim_counters counters;
    ((__typeof__(gpusimGetCounters) *)gr_cuda_symbol(device->api, "gpusimGetCounters"))(
        kernel, &counters, sizeof counters);
    return counters;
}

static gpusim_counters tiled_counters(const char *pass, int64_t width) {
    char name[64];
    snprintf(name, sizeof name, "attention_%s_%d", pass, (int)width);
    return counters_of(name);
}

static void assert_runs_once_and_wastes_little(gpusim_counters c) {
    assert_int_equal(c.launches, 1);
    assert_int_equal(c.bank_conflicts, 0);
    assert_true(10 * (c.load_bytes + c.store_bytes) >=
                9 * (32 * (c.load_sectors + c.store_sectors)));
}

static const char *const passes[] = {"forward", "query_grads", "key_grads"};

TEST_ON_DEVICE(each_pass_is_one_launch_that_wastes_little) {
    static const attention_trial trials[] = {
        {GR_F32, 1, 2, 2, 70, 70, 32, GR_CAUSAL_FROM_START, .layout = PACKED},
        {GR_BF16, 1, 1, 1, 70, 70, 64, GR_CAUSAL_FROM_START, .layout = PACKED},
        {GR_F32, 1, 2, 1, 40, 64, 64, .mask = BOOLEAN_MASK},
        {GR_F16, 1, 1, 1, 40, 40, 128, .mask = ADDITIVE_MASK},
    };
    for (size_t i = 0; i < GR_COUNT(trials); i++) {
        reset_counters();
        run_attention_trial(trials[i]);
        for (size_t pass = 0; pass < GR_COUNT(passes); pass++)
            assert_runs_once_and_wastes_little(tiled_counters(passes[pass], trials[i].size));
    }
}

// Of 4 × 4 tiles, 10 lie on or below the diagonal.
TEST_ON_DEVICE(tiles_that_the_causal_rule_hides_are_skipped) {
    uint64_t accesses[2][GR_COUNT(passes)];
    for (int causal = 0; causal < 2; causal++) {
        reset_counters();
        run_attention_trial(
            (attention_trial){GR_F32, 1, 1, 1, 256, 256, 4,
                              .causality = causal ? GR_CAUSAL_FROM_START : GR_NOT_CAUSAL});
        for (size_t pass = 0; pass < GR_COUNT(passes); pass++)
            accesses[causal][pass] = tiled_counters(passes[pass], 32).shared_accesses;
    }
    for (size_t pass = 0; pass < GR_COUNT(passes); pass++)
        assert_close((double)accesses[1][pass] / (double)accesses[0][pass], 10.0 / 16, 0.02);
}

// Four heads share the keys. There are more parts in use than a warp merges at a time.
TEST_ON_DEVICE(decoding_reads_the_cache_once_and_only_up_to_its_length) {
    enum { ROOM = 8000, LENGTH = 4300, SIZE = 32 };
    reset_counters();
    run_attention_trial((attention_trial){GR_F32, 1, 4, 1, 1, ROOM, SIZE, GR_CAUSAL_TO_END,
                                          .lengths = (const int32_t[]){LENGTH},
                                          .forward_only = true});
    gpusim_counters parts = counters_of("attention_parts");
    assert_runs_once_and_wastes_little(parts);
    assert_runs_once_and_wastes_little(counters_of("attention_merge"));
    assert_close((double)parts.load_bytes / sizeof(float[2][LENGTH][SIZE]), 1, 0.1);
}

// While the device rehearses it takes its memory, and runs nothing.
static size_t peak_bytes_at(int64_t length) {
    gr_pool *pool = &device->gpu.pool;
    size_t before = pool->peak_used_bytes = pool->used_bytes;
    gr_scope scope = gr_scope_begin(context);
    device->gpu.rehearses = true;
    gr_tensor *x = gr_require_grad(gr_zeros(context, GR_F32, GR_SHAPE(1, 2, length, 64)));
    gr_backward(
        gr_sum(gr_scaled_dot_product_attention(x, x, x, NULL, 0, true, 0, NULL), GR_ALL_AXES));
    device->gpu.rehearses = false;
    assert_ok(context);
    gr_scope_end(scope);
    return pool->peak_used_bytes - before;
}

TEST_ON_DEVICE(memory_grows_in_step_with_the_length) {
    size_t short_one = peak_bytes_at(1024), long_one = peak_bytes_at(8192);
    assert_close((double)long_one / (double)short_one, 8, 0.05);
    assert_true(long_one < 10 * sizeof(float[2][8192][64]));
}

int main(void) {
    context = gr_open("gpusim:0");
    reference = gr_open("ref");
    int failed = !gr_ok(context);
    if (!failed) {
        device = gr_cuda_device_of(context->backend);
        failed = RUN_TESTS();
    }
    gr_close(context);
    gr_close(reference);
    return failed != 0;
}
