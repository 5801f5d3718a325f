// A program that makes CUDA calls of its own finds its context still current after each call of
// Gradus. This program is linked with gpusim, the driver that Gradus opens too.
#include "support.h"

#include <gradus/fusion.h>
#include <gradus/parallel.h>

#include <cuda.h>

static CUcontext own;

static void assert_undisturbed(void) {
    CUcontext current;
    assert_int_equal(cuCtxGetCurrent(&current), CUDA_SUCCESS);
    assert_ptr_equal(current, own);
}

#define QUIETLY(call) (call, assert_undisturbed())

// It allocates, uploads, launches, downloads, and gives memory back.
static void compute(const char *device) {
    gr_tensor *x, *y;
    QUIETLY(context = gr_open(device));
    QUIETLY(x = gr_from(context, GR_F32, GR_SHAPE(2, 2), (float[]){1, 2, 3, 4}));
    QUIETLY(y = gr_sum(gr_matmul(x, x), 0));
    assert_values(y, 0, 22, 32);
    assert_undisturbed();
    QUIETLY(gr_set_precision(context, GR_PRECISION_F16)); // which makes tensor maps
    assert_values(gr_matmul(x, x), 0, 7, 10, 15, 22);
    assert_undisturbed();
    QUIETLY(gr_zeros(context, GR_F32, GR_SHAPE((int64_t)1 << 40)));
    assert_refused(gr_synchronize(context), "out of memory");
    assert_undisturbed();
    QUIETLY(gr_close(context));
}

static void replay(void) {
    gr_tensor *x;
    gr_replay *doubling;
    QUIETLY(context = gr_open("fused:gpusim:0"));
    QUIETLY(x = VECTOR(1, 2));
    gr_capture_begin(context);
    gr_add_to(x, x);
    QUIETLY(doubling = gr_capture_end(context));
    for (int i = 0; i < 2; i++)
        QUIETLY(gr_replay_run(doubling));
    assert_values(x, 0, 8, 16);
    QUIETLY(gr_replay_destroy(doubling));
    QUIETLY(gr_close(context));
}

// Rank 0 runs in the caller's thread.
static void add_up(gr_group *group, void *tensors) {
    gr_group_sum(group, ((gr_tensor **)tensors)[gr_group_rank(group)]);
}

static void sum_over_two_cards(void) {
    gr_context *cards[] = {context = gr_open("gpusim:0"), gr_open("gpusim:1")};
    gr_tensor *tensors[] = {VECTOR(1, 2), gr_full(cards[1], GR_F32, GR_SHAPE(2), 10)};
    QUIETLY(gr_group_run(cards, 2, add_up, (void *)tensors));
    assert_values(tensors[0], 0, 11, 12);
    QUIETLY(gr_close(cards[0]));
    QUIETLY(gr_close(cards[1]));
}

static void use_gradus(void) {
    compute("gpusim:0");
    compute("fused:gpusim:0");
    replay();
    sum_over_two_cards();
}

TEST(no_context_stays_none) {
    own = NULL;
    use_gradus();
}

TEST(the_caller_s_context_stays_current) {
    // On another device, and on the very one whose primary context Gradus uses.
    for (CUdevice device = 1; device >= 0; device--) {
        assert_int_equal(cuDevicePrimaryCtxRetain(&own, device), CUDA_SUCCESS);
        assert_int_equal(cuCtxPushCurrent(own), CUDA_SUCCESS);
        use_gradus();
        assert_int_equal(cuCtxPopCurrent(&own), CUDA_SUCCESS);
        own = NULL;
        assert_undisturbed(); // so nothing was left beneath it
        assert_int_equal(cuDevicePrimaryCtxRelease(device), CUDA_SUCCESS);
    }
}

int main(void) {
    return cuInit(0) != CUDA_SUCCESS || RUN_TESTS();
}
