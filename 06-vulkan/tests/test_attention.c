// What the conformance suite does not reach of attention: walks that are cut into several
// dispatches, and the tiles that a real GPU gets.
#include "backend/vulkan_backend.h"
#include "base/alloc.h"
#include "conformance/attention_trial.h"
#include "probe.h"

static gr_vulkan_device *device;

static int64_t dispatches_of(attention_trial t) {
    int64_t before = device->gpu.counts.dispatches;
    run_attention_trial(t);
    return device->gpu.counts.dispatches - before;
}

// Debian's lavapipe would end these walks early.
TEST_ON_DEVICE(long_walks) {
    run_attention_trial((attention_trial){GR_F32, 1, 1, 1, 5, 48000, .size = 32});
    run_attention_trial((attention_trial){GR_F32, 1, 2, 1, 20000, 5, .size = 4});
    run_attention_trial((attention_trial){GR_F32, 1, 1, 1, 1, 70000, 4, .forward_only = true});
}

// A gradient that depends on all three passes.
static double *attend(int64_t most_iterations, int64_t *dispatches) {
    gr_seed(context, 1);
    gr_tensor *x = gr_require_grad(gr_normal(context, GR_F32, GR_SHAPE(2, 2, 150, 8), 0, 1));
    gr_tensor *shared = gr_slice(x, 1, 0, 1, 1);
    gr_tensor *lengths = gr_from(context, GR_I32, GR_SHAPE(2), (int32_t[]){150, 61});
    int64_t usual = device->gpu.most_iterations, before = device->gpu.counts.dispatches;
    device->gpu.most_iterations = most_iterations;
    gr_tensor *out = gr_scaled_dot_product_attention(x, shared, shared, NULL, 0, true, 0, lengths);
    gr_backward(gr_sum(gr_mul(out, out), GR_ALL_AXES));
    device->gpu.most_iterations = usual;
    *dispatches = device->gpu.counts.dispatches - before;
    return values_of(gr_grad(x));
}

TEST_ON_DEVICE(a_cut_walk_changes_no_bit) {
    int64_t whole_dispatches, cut_dispatches;
    double *whole = attend(INT64_MAX, &whole_dispatches);
    double *cut = attend(device->gpu.emulated ? 2300 : 16000, &cut_dispatches);
    assert_true(cut_dispatches >= whole_dispatches + 3);
    assert_memory_equal(cut, whole, sizeof(double[2][2][150][8]));
    gr_free(whole);
    gr_free(cut);
}

// Forward is one dispatch, backward two and decoding two.
static void check_tiles(int64_t shared_bytes, gr_dtype dtype, int64_t size) {
    describe_case("%d bytes of shared memory", (int)shared_bytes);
    const gr_vulkan_device usual = *device;
    device->gpu.emulated = false;
    device->shared_bytes = gr_smaller(shared_bytes, usual.shared_bytes);
    attention_trial t = {dtype, 1, 2, 1, 70, 75, size, GR_CAUSAL_TO_END, .mask = ADDITIVE_MASK};
    assert_int_equal(dispatches_of(t), 3);
    t.queries = 3;
    t.keys = 150;
    t.forward_only = true;
    assert_int_equal(dispatches_of(t), 2);
    device->gpu.emulated = usual.gpu.emulated;
    device->shared_bytes = usual.shared_bytes;
}

TEST_ON_DEVICE(tiles_of_a_real_gpu) {
    check_tiles(32768, GR_F32, 24);
    check_tiles(32768, GR_BF16, 64);
    check_tiles(32768, GR_F32, 128);
    check_tiles(16384, GR_F32, 128);
}

int main(int argc, char **argv) {
    const char *name = argc > 1 ? argv[1] : "vulkan:0";
    if (argc > 2)
        cmocka_set_test_filter(argv[2]);
    int status = probe_device(name).exit_status;
    if (status != 0)
        return status;
    context = gr_open(name);
    reference = gr_open("ref");
    device = gr_vulkan_device_of(context->backend);
    int failed = RUN_TESTS();
    gr_close(context);
    gr_close(reference);
    return failed != 0;
}
