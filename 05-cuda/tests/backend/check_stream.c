// Watches the calls that reach the driver, through a copy of its table.
#include "suite.h"

#include "base/alloc.h"
#include "base/random.h"

#include <pthread.h>

extern const unsigned char gr_ptx_backend_map[];

static gr_cuda_device *device;
static const gr_cuda_api *real;
static struct calls { size_t allocations, waits, bytes_down; } seen;

static CUresult allocate(CUdeviceptr *address, size_t bytes) {
    seen.allocations++;
    return real->cuMemAlloc(address, bytes);
}

static CUresult download(void *target, CUdeviceptr source, size_t bytes, CUstream stream) {
    seen.bytes_down += bytes;
    return real->cuMemcpyDtoHAsync(target, source, bytes, stream);
}

static CUresult wait_for_stream(CUstream stream) {
    seen.waits++;
    return real->cuStreamSynchronize(stream);
}

TEST_ON_DEVICE(a_warm_step_stays_on_the_device) {
    enum { BATCH = 12, WIDTH = 8, CLASSES = 3 };
    gr_module *module = gr_module_create(context, GR_F32);
    gr_linear *first = gr_linear_create(module, "first", WIDTH, WIDTH);
    gr_linear *second = gr_linear_create(module, "second", WIDTH, CLASSES);
    gr_optimizer *optimizer = gr_adamw(module, 0.05);
    gr_optimizer_set(optimizer, GR_CLIP_NORM, 1);
    float inputs[BATCH * WIDTH];
    const int32_t labels[BATCH] = {0, 1, 2, 2, 1, 0, 1};
    gr_random_fill(&(gr_random){1}, inputs, GR_COUNT(inputs), -1, 1);

    double losses[4];
    for (size_t step = 0; step < GR_COUNT(losses); step++) {
        seen = (struct calls){0};
        uint64_t host_allocations = gr_allocation_count();
        gr_scope scope = gr_scope_begin(context);
        gr_tensor *x = gr_from(context, GR_F32, GR_SHAPE(BATCH, WIDTH), inputs);
        gr_tensor *logits = gr_linear_forward(second, gr_tanh(gr_linear_forward(first, x)));
        gr_tensor *loss =
            gr_cross_entropy(logits, gr_from(context, GR_I32, GR_SHAPE(BATCH), labels));
        gr_module_zero_grad(module);
        gr_backward(loss);
        gr_optimizer_step(optimizer);
        struct calls before_reading = seen;
        losses[step] = gr_item(loss);
        gr_scope_end(scope);
        assert_ok(context);
        if (step == 0)
            assert_true(seen.allocations > 0);
        if (step < 2)
            continue;
        assert_int_equal(before_reading.waits + before_reading.bytes_down, 0);
        assert_int_equal(seen.allocations, 0);
        assert_int_equal(gr_allocation_count(), host_allocations);
        // Whoever reads a value learns of a bad label too.
        assert_int_equal(seen.bytes_down, sizeof(float) + sizeof(gr_index_fault));
    }
    assert_true(losses[3] < losses[0]);
    gr_module_destroy(module);
}

TEST_ON_DEVICE(uploads_go_round_the_ring_with_no_wait_for_the_stream) {
    enum { PIECES = 5, WORDS = 500009 }; // 20 MB in all
    uint64_t *words = must_allocate(WORDS, sizeof *words);
    const size_t bytes = WORDS * sizeof *words;
    gr_gpu_buffer *buffer = gr_gpu_allocate(&device->gpu, PIECES * bytes, &context->error);
    assert_non_null(buffer);
    seen.waits = 0;
    for (size_t piece = 0; piece < PIECES; piece++) {
        for (size_t i = 0; i < WORDS; i++)
            words[i] = piece * WORDS + i;
        gr_gpu_upload(&device->gpu, buffer, piece * bytes, words, bytes, &context->error);
    }
    assert_int_equal(seen.waits, 0);
    size_t wrong = 0;
    for (size_t piece = 0; piece < PIECES; piece++) {
        gr_gpu_download(&device->gpu, buffer, piece * bytes, words, bytes, &context->error);
        for (size_t i = 0; i < WORDS; i++)
            wrong += words[i] != piece * WORDS + i;
    }
    assert_int_equal(wrong, 0);
    gr_gpu_release(&device->gpu, buffer);
    gr_free(words);
}

static void *add_up(void *total) {
    *(double *)total = gr_item(gr_sum(gr_arange(context, GR_F32, 1000), 0));
    return NULL;
}

TEST_ON_DEVICE(another_thread_may_take_over) {
    double total = 0;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, add_up, &total), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_close(total, 499500, 0);
}

static void check_launch_refused(const char *name, gr_gpu_grid grid, const char *reason) {
    static const char argument[4096];
    gr_error error = {0};
    gr_gpu_kernel kernel = GR_CUDA_KERNEL(gr_ptx_backend_map, name);
    assert_false(gr_cuda_launch(device, &kernel, grid, argument, &error));
    assert_contains(error.message, name);
    assert_contains(error.message, reason);
}

TEST_ON_DEVICE(an_impossible_launch_says_why) {
    check_launch_refused("map_reals", (gr_gpu_grid){.groups = {(INT64_C(1) << 32) + 1}},
                         "4294967297 blocks along x is beyond the limit of 2147483647");
    check_launch_refused("map_reals", (gr_gpu_grid){.groups = {1, 65536}}, "along y");
    check_launch_refused("map_reals", (gr_gpu_grid){.shared_bytes = 1 << 20}, "shared memory");
    check_launch_refused("absent", (gr_gpu_grid){0}, "CUDA_ERROR_NOT_FOUND");
    assert_values(gr_negate(VECTOR(1, 2)), 0, -1, -2);
}

// Neither part is over 48 KiB, but their sum is.
TEST_ON_DEVICE(static_shared_memory_counts_against_the_default) {
    static const unsigned char ptx[] = ".version 7.0\n.target sm_75\n.address_size 64\n"
                                       ".visible .entry both(.param .u32 word) {\n"
                                       "    .shared .align 4 .b8 fixed[32768];\n"
                                       "    st.volatile.shared.u32 [fixed], 1;\n"
                                       "    ret;\n"
                                       "}";
    gr_cuda_launch(device, &(gr_gpu_kernel)GR_CUDA_KERNEL(ptx, "both"),
                   (gr_gpu_grid){.shared_bytes = 24 << 10}, &(uint32_t){0}, &context->error);
    assert_ok(context);
}

TEST_ON_DEVICE(unloading_leaves_no_context_current) {
    device->gpu.calls->unload(&device->gpu, (const unsigned char *)"never loaded");
    CUcontext current = device->context;
    ((__typeof__(cuCtxGetCurrent) *)gr_cuda_symbol(real, "cuCtxGetCurrent"))(&current);
    assert_null(current);
}

TEST_ON_DEVICE(offsets_beyond_32_bits) {
    const int64_t side = 65537, last = side * side - 1;
    size_t free_bytes = 0, total_bytes = 0;
    assert_true(GR_CUDA_CALL_ON(device, &context->error, cuMemGetInfo, &free_bytes, &total_bytes));
    if (device->gpu.emulated || free_bytes < (size_t)last / 4 * 5)
        skip();
    gr_tensor *bytes = gr_zeros(context, GR_U8, GR_SHAPE(side, side));
    gr_assign(gr_slice(bytes, 1, -1, side, 1), gr_full(context, GR_U8, GR_SHAPE(side, 1), 3));
    gr_tensor *flat = gr_reshape(bytes, GR_SHAPE(-1));
    gr_assign(gr_slice(flat, 0, last, last + 1, 1), gr_full(context, GR_U8, GR_SHAPE(1), 9));
    gr_tensor *places =
        gr_from(context, GR_I64, GR_SHAPE(3), (int64_t[]){side - 1, last - 1, last});
    assert_values(gr_gather(flat, 0, places), 0, 3, 0, 9);
    assert_values(gr_max(flat, 0), 0, 9);
    assert_values(gr_slice(gr_max(bytes, 0), 0, -2, side, 1), 0, 0, 9);
    assert_values(gr_slice(gr_max(bytes, 1), 0, -2, side, 1), 0, 3, 9);
}

int check_stream(void) {
    device = gr_cuda_device_of(context->backend);
    real = device->api;
    gr_cuda_api watched = *real;
    watched.cuMemAlloc = allocate;
    watched.cuMemcpyDtoHAsync = download;
    watched.cuStreamSynchronize = wait_for_stream;
    device->api = &watched;
    int failed = RUN_TESTS();
    device->api = real;
    return failed;
}
