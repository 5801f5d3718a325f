// Each kind of fault is caught and reported, and its corrected twin passes in silence.
#include "base/testing.h"
#include "capture.h"

#include <cuda.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define OK(call) assert_int_equal(call, CUDA_SUCCESS)

enum { COUNT = 256, BYTES = COUNT * sizeof(int) };

extern const unsigned char fault_kernels[], async_fault_kernels[], cluster_fault_kernels[];

static CUmodule module;
static CUdeviceptr a, b;
static CUstream first, second; // non-blocking
static int numbers[COUNT];

// A fault is sticky, so every run has a fresh context.
static void start(void) {
    CUcontext context;
    OK(cuDevicePrimaryCtxReset(0));
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuCtxSetCurrent(context));
    OK(cuModuleLoadData(&module, fault_kernels));
    OK(cuMemAlloc(&a, BYTES));
    OK(cuMemAlloc(&b, BYTES));
    for (int i = 0; i < COUNT; i++)
        numbers[i] = i;
    OK(cuMemcpyHtoD(a, numbers, BYTES));
    OK(cuStreamCreate(&first, CU_STREAM_NON_BLOCKING));
    OK(cuStreamCreate(&second, CU_STREAM_NON_BLOCKING));
    OK(cuCtxSynchronize());
}

static void launch(const char *name, unsigned blocks, unsigned threads, CUstream stream,
                   CUdeviceptr from, CUdeviceptr to, int planted) {
    CUfunction function;
    OK(cuModuleGetFunction(&function, module, name));
    OK(cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, threads * sizeof(int), stream,
                      (void *[]){&from, &to, &planted}, NULL));
}

static void copy(CUstream stream, CUdeviceptr from, CUdeviceptr to) {
    launch("copy", 1, COUNT, stream, from, to, 0);
}

// Returns the report, having checked that there is one, or none for CUDA_SUCCESS.
static const char *finish(CUresult expected) {
    capture_begin();
    CUresult result = cuCtxSynchronize(), again = cuCtxSynchronize();
    const char *report = capture_end();
    if (expected == CUDA_SUCCESS)
        assert_string_equal(report, "");
    assert_int_equal(result, expected);
    assert_int_equal(again, expected);
    assert_null(strstr(report, "\ngpusim:"));
    return report;
}

// The line of the file whose comment is the name and the suffix, or 0.
static int line_of(const char *path, const char *name, const char *suffix) {
    char comment[64], text[256];
    snprintf(comment, sizeof comment, "// %s%s\n", name, suffix);
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    int found = 0;
    for (int line = 1; fgets(text, sizeof text, file); line++)
        if (strstr(text, comment))
            found = line;
    fclose(file);
    return found;
}

typedef struct planted_kernel {
    const char *name;
    unsigned blocks, threads;
    const char *kind;
    int block, thread;
    const char *detail;
} planted_kernel;

static planted_kernel kernels[] = {
    {"overrun", 3, 128, "out of bounds", 2, 0, "write at offset 1024 of an allocation of 1024"},
    {"underrun", 1, 32, "out of bounds", 0, 0, "read at offset -4 of an allocation of 1024"},
    {"shared_overrun", 1, 64, "out of bounds", 0, 63, "outside the block's 256 bytes"},
    {"misaligned_vector", 1, 1, "misaligned", 0, 0, "16-byte read at offset 20"},
    {"unwritten_global", 1, 32, "uninitialized", 0, 4, "read at offset 20"},
    {"unwritten_byte", 1, 4, "uninitialized", 0, 0, "never written"},
    {"stale_shared", 2, 32, "uninitialized", 1, 0, "offset 124 of shared memory"},
    {"read_too_soon", 1, 64, "race", 0, 32, "a write by thread (0,0,0)"},
    {"overwrite_too_soon", 1, 64, "race", 0, 0, "a read by thread (32,0,0)"},
    {"lockstep", 1, 32, "race", 0, 0, "a write by thread (1,0,0)"},
    {"half_warp_barrier", 1, 32, "race", 0, 0, "a write by thread (16,0,0)"},
    {"named_barrier", 1, 64, "race", 0, 32, "a write by thread (0,0,0)"},
    {"lanes_disagree", 2, 64, "race", 0, 3, "a write by thread (2,0,0)"},
    {"warps_disagree", 1, 64, "race", 0, 32, "a write by thread (0,0,0)"},
    {"blocks_disagree", 2, 32, "race", 1, 0, "of block (0,0,0)"},
    {"halves_of_a_word", 1, 64, "race", 0, 1, "2-byte write"},
    {"unguarded_sum", 2, 1, "race", 1, 0, "of block (0,0,0)"},
    {"last_block_sums", 4, 32, "race", 3, 0, "no fence"},
    {"locked_sum", 3, 1, "race", 1, 0, "no fence"},
    {"swap_loop", 2, 64, "race", 0, 0, "a read by thread (31,0,0)"},
    {"skipped_barrier", 1, 64, "barrier", 0, 0, "barrier"},
    {"unknown_instruction", 1, 1, "unsupported", 0, 0, "suq"},
    {"trapped", 1, 1, "trap", 0, 0, "trap"},
    {"asserted", 1, 8, "assert", 0, 7, "threadIdx.x + planted < 8"},
};

static planted_kernel async_kernels[] = {
    {"copy_not_awaited", 1, 1, "race", 0, 0, "an asynchronous write"},
    {"copy_not_committed", 1, 1, "race", 0, 0, "an asynchronous write"},
    {"latest_group_spared", 1, 1, "race", 0, 0, "read at offset 4 of shared"},
    {"another_threads_copy", 1, 64, "race", 0, 33, "a write by thread (32,0,0)"},
    {"box_not_awaited", 1, 64, "race", 0, 32, "an asynchronous write"},
    {"one_warp_waits", 1, 64, "race", 0, 0, "a write by thread (32,0,0)"},
    {"too_many_bytes_expected", 1, 1, "barrier", 0, 0, "0 arrivals and 16 bytes"},
    {"box_still_being_stored", 1, 1, "race", 0, 0, "an asynchronous read"},
    {"product_not_awaited", 1, 128, "race", 0, 96, "a result of the wgmma"},
    {"operand_overwritten", 1, 128, "race", 0, 64, "an asynchronous read"},
    {"product_not_fenced", 1, 128, "race", 0, 96, "wgmma.fence"},
    {"operand_without_proxy_fence", 1, 128, "race", 0, 96, "no fence.proxy.async"},
    {"proxy_fence_before_the_barrier", 1, 256, "race", 0, 0, "a write by thread (32,0,0)"},
    {"proxy_fence_after_the_barrier", 1, 288, "race", 0, 256, "no fence.proxy.async"},
    {"stored_after_the_proxy_fence", 1, 1, "race", 0, 0, "asynchronous read at offset 16 "},
    {"box_changed_on_its_way", 1, 1, "race", 0, 0, "asynchronous read at offset 32 "},
    {"fragment_misaligned", 1, 32, "misaligned", 0, 0, "starts 16 past"},
    {"fragment_of_half_a_warp", 1, 32, "barrier", 0, 0, "all 32 threads"},
};

static planted_kernel cluster_kernels[] = {
    {"neighbour_read_too_soon", 2, 1, "race", 0, 0, "shared memory of block (1,0,0)"},
    {"block_barrier_is_not_enough", 2, 64, "race", 1, 0, "thread (0,0,0) of block (0,0,0)"},
    {"written_after_arriving", 2, 1, "race", 1, 0, "thread (0,0,0) of block (0,0,0)"},
    {"relaxed_without_a_fence", 2, 1, "race", 1, 0, "a write by thread (0,0,0)"},
    {"global_memory_in_a_cluster", 2, 1, "race", 1, 0, "no barrier"},
    {"another_cluster", 4, 1, "race", 2, 0, "of block (1,0,0)"},
    {"neighbour_not_started", 2, 1, "race", 0, 0, "may not have started"},
    {"neighbour_has_exited", 2, 1, "race", 0, 0, "after that block has exited"},
    {"exit_too_soon", 2, 1, "race", 0, 0, "the block's exit meets an access"},
    {"no_such_neighbour", 2, 1, "out of bounds", 1, 0, "none of the cluster's 2 blocks"},
    {"neighbour_overrun", 2, 1, "out of bounds", 1, 0, "of block (0,0,0) lies outside"},
    {"neighbour_unwritten", 2, 1, "uninitialized", 1, 0, "of block (0,0,0) finds"},
    {"neighbour_as_own_memory", 2, 1, "out of bounds", 1, 0, "outside the block's"},
    {"waits_without_arriving", 2, 1, "barrier", 0, 0, "has not arrived"},
    {"arrives_twice", 2, 1, "barrier", 0, 0, "arrives twice"},
    {"two_kinds_of_barrier", 2, 64, "barrier", 0, 0, "thread (32,0,0), which waits at another"},
    {"multicast_not_awaited", 2, 1, "race", 0, 0, "an asynchronous write"},
    {"multicast_too_soon", 2, 1, "race", 0, 0, "a read by thread (0,0,0) of block (1,0,0)"},
    {"multicast_leaves_one_out", 2, 1, "barrier", 1, 0, "0 arrivals and 1024 bytes"},
    {"multicast_beyond_the_cluster", 2, 1, "out of bounds", 0, 0, "mask 0x7"},
};

static void start_async(void) {
    start();
    OK(cuModuleLoadData(&module, async_fault_kernels));
    _Alignas(128) CUtensorMap map;
    void *array = (void *)(uintptr_t)a; // NOLINT(performance-no-int-to-ptr): the API's way
    OK(cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, array, (cuuint64_t[]){32, 8},
                              (cuuint64_t[]){128}, (cuuint32_t[]){32, 8}, (cuuint32_t[]){1, 1}, 0,
                              0, 0, 0));
    OK(cuMemcpyHtoD(b + BYTES - sizeof map, &map, sizeof map));
}

static void start_clusters(void) {
    start_async();
    OK(cuModuleLoadData(&module, cluster_fault_kernels));
}

static CUresult result_of(const char *kind) {
    if (strcmp(kind, "out of bounds") == 0)
        return CUDA_ERROR_ILLEGAL_ADDRESS;
    if (strcmp(kind, "misaligned") == 0)
        return CUDA_ERROR_MISALIGNED_ADDRESS;
    if (strcmp(kind, "assert") == 0)
        return CUDA_ERROR_ASSERT;
    return strcmp(kind, "unsupported") ? CUDA_ERROR_LAUNCH_FAILED : CUDA_ERROR_ILLEGAL_INSTRUCTION;
}

static void check_kernel(const planted_kernel *k, void (*begin)(void), const char *path) {
    begin();
    launch(k->name, k->blocks, k->threads, NULL, a, b, 0);
    finish(CUDA_SUCCESS);

    begin();
    launch(k->name, k->blocks, k->threads, NULL, a, b, 1);
    const char *report = finish(result_of(k->kind));
    char part[160];
    snprintf(part, sizeof part, "gpusim: %s in kernel %s, block (%d,0,0), thread (%d,0,0), at ",
             k->kind, k->name, k->block, k->thread);
    assert_contains(report, part);
    assert_contains(report, k->detail);
    snprintf(part, sizeof part, "faults.cu:%d\n", line_of(path, k->name, ""));
    assert_contains(report, part);
    int earlier = line_of(path, k->name, ", earlier");
    if (earlier) {
        snprintf(part, sizeof part, "faults.cu:%d, w", earlier);
        assert_contains(report, part);
    }
}

static void test_kernel(void **state) {
    check_kernel(*state, start, GR_SOURCE_DIR "/tests/faults.cu");
}

static void test_cluster_kernel(void **state) {
    check_kernel(*state, start_clusters, GR_SOURCE_DIR "/tests/cluster_faults.cu");
}

static void test_async_kernel(void **state) {
    check_kernel(*state, start_async, GR_SOURCE_DIR "/tests/async_faults.cu");
}

static void use_after_free(bool planted) {
    if (planted)
        OK(cuMemFree(a));
    CUdeviceptr newer;
    OK(cuMemAlloc(&newer, BYTES));
    copy(NULL, a, b);
}

static void host_pointer(bool planted) {
    void *pinned;
    OK(cuMemAllocHost(&pinned, BYTES));
    copy(NULL, (uintptr_t)(planted ? numbers : pinned), b);
}

static void peer_access(bool planted) {
    CUcontext own, peer;
    CUdeviceptr remote;
    OK(cuCtxGetCurrent(&own));
    OK(cuDevicePrimaryCtxRetain(&peer, 1));
    OK(cuCtxSetCurrent(peer));
    OK(cuMemAlloc(&remote, BYTES));
    if (planted) // the wrong way round
        OK(cuCtxEnablePeerAccess(own, 0));
    OK(cuCtxSetCurrent(own));
    if (!planted)
        OK(cuCtxEnablePeerAccess(peer, 0));
    copy(NULL, a, remote);
}

static void copied_gap(bool planted) {
    OK(cuMemsetD8(b, 0, 9 - planted));
    OK(cuMemcpyDtoD(a + 2, b, 9));
    copy(NULL, a, b);
}

static void order_streams(bool planted) {
    CUevent event;
    OK(cuEventCreate(&event, 0));
    OK(cuEventRecord(event, first));
    if (!planted)
        OK(cuStreamWaitEvent(second, event, 0));
}

static void kernel_then_kernel(bool planted) {
    copy(first, a, b);
    order_streams(planted);
    copy(second, b, a);
}

static void copy_then_kernel(bool planted) {
    OK(cuMemcpyHtoDAsync(a + 400, numbers, 4, first));
    order_streams(planted);
    copy(second, a, b);
}

static void kernel_then_memset(bool planted) {
    copy(first, a, b);
    order_streams(planted);
    OK(cuMemsetD8Async(a + 1023, 0, 1, second));
}

static void interleaved_columns(bool planted) {
    OK(cuMemsetD2D8Async(b, 64, 1, 32, 16, first));
    OK(cuMemsetD2D8Async(b + 32 - planted, 64, 2, 32, 16, second));
}

static void event_recorded_too_soon(bool planted) {
    if (planted)
        order_streams(false);
    copy(first, a, b);
    if (!planted)
        order_streams(false);
    copy(second, b, a);
}

static void host_waits_too_late(bool planted) {
    copy(first, a, b);
    if (!planted)
        OK(cuStreamSynchronize(first));
    copy(second, b, a);
    OK(cuStreamSynchronize(first));
}

static void through_a_third_stream(bool planted) {
    CUevent event;
    OK(cuEventCreate(&event, 0));
    copy(NULL, a, b);
    OK(cuEventRecord(event, NULL));
    OK(cuStreamWaitEvent(first, event, 0));
    order_streams(planted);
    copy(second, b, a);
}

static void default_stream(bool planted) {
    CUstream stream;
    OK(cuStreamCreate(&stream, planted ? CU_STREAM_NON_BLOCKING : CU_STREAM_DEFAULT));
    OK(cuMemcpyHtoD(a, numbers, BYTES));
    copy(stream, a, b);
    OK(cuStreamDestroy(stream));
    copy(NULL, b, a);
}

typedef struct planted_program {
    const char *name;
    void (*run)(bool planted);
    const char *kind, *detail;
} planted_program;

#define NAMED(function) #function, function

static planted_program programs[] = {
    {NAMED(use_after_free), "out of bounds", "has been freed"},
    {NAMED(host_pointer), "out of bounds", "in no allocation"},
    {NAMED(peer_access), "out of bounds", "peer access"},
    {NAMED(copied_gap), "uninitialized", "read at offset 8 "},
    {NAMED(kernel_then_kernel), "race", "a write by thread (0,0,0) of kernel copy in stream"},
    {NAMED(copy_then_kernel), "race", "thread (100,0,0)"},
    {NAMED(kernel_then_memset), "race", "a read by thread (255,0,0) of kernel copy"},
    {NAMED(interleaved_columns), "race", "a write by a copy or memset"},
    {NAMED(event_recorded_too_soon), "race", "no event"},
    {NAMED(host_waits_too_late), "race", "no event"},
    {NAMED(through_a_third_stream), "race", "in stream 0"},
    {NAMED(default_stream), "race", "a write by a copy or memset in stream 0"},
};

static void test_program(void **state) {
    const planted_program *program = *state;
    start();
    program->run(false);
    finish(CUDA_SUCCESS);
    start();
    program->run(true);
    const char *report = finish(result_of(program->kind));
    assert_contains(report, program->kind);
    assert_contains(report, program->detail);
}

int main(void) {
    if (cuInit(0) != CUDA_SUCCESS)
        return 1;
    struct CMUnitTest tests[GR_COUNT(kernels) + GR_COUNT(async_kernels) +
                            GR_COUNT(cluster_kernels) + GR_COUNT(programs)],
        *next = tests;
    for (size_t i = 0; i < GR_COUNT(kernels); i++)
        *next++ = (struct CMUnitTest){kernels[i].name, test_kernel, .initial_state = &kernels[i]};
    for (size_t i = 0; i < GR_COUNT(async_kernels); i++)
        *next++ = (struct CMUnitTest){async_kernels[i].name, test_async_kernel,
                                      .initial_state = &async_kernels[i]};
    for (size_t i = 0; i < GR_COUNT(cluster_kernels); i++)
        *next++ = (struct CMUnitTest){cluster_kernels[i].name, test_cluster_kernel,
                                      .initial_state = &cluster_kernels[i]};
    for (size_t i = 0; i < GR_COUNT(programs); i++)
        *next++ =
            (struct CMUnitTest){programs[i].name, test_program, .initial_state = &programs[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
