// What is gpusim's own in its driver: the GPUSIM_ variables, late work, and no times.
// The variables are read once, so each test runs in a process of its own.
#include "base/testing.h"
#include "capture.h"

#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

// For the child, which cannot use cmocka.
#define CHECK(condition) check(condition, #condition)

extern const unsigned char driver_kernels[];

static void check(int holds, const char *condition) {
    if (!holds) {
        fprintf(stderr, "false: %s\n", condition);
        exit(1);
    }
}

// Returns what the child printed on standard error.
static const char *run_with(const char *name, const char *value, void (*body)(void)) {
    fflush(NULL);
    capture_begin();
    pid_t child = fork();
    if (child == 0) {
        setenv(name, value, 1);
        body();
        exit(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    const char *printed = capture_end();
    if (status != 0)
        fail_msg("with %s=%s: %s", name, value, printed);
    return printed;
}

static void enter(void) {
    CUcontext context;
    CHECK(!cuInit(0) && !cuDevicePrimaryCtxRetain(&context, 0) && !cuCtxSetCurrent(context));
}

static void refused(void) {
    int count;
    CHECK(cuInit(0) == CUDA_ERROR_INVALID_VALUE);
    CHECK(cuDeviceGetCount(&count) == CUDA_ERROR_NOT_INITIALIZED);
}

TEST(test_bad_values) {
    static const char *const cases[][2] = {
        {"GPUSIM_DEVICES", "-1"},          {"GPUSIM_DEVICES", "17"},
        {"GPUSIM_DEVICES", "2K"},          {"GPUSIM_ARCH", "70"},
        {"GPUSIM_ARCH", "sm_90"},          {"GPUSIM_MEMORY", "0"},
        {"GPUSIM_MEMORY", "1.5G"},         {"GPUSIM_MEMORY", "17179869185G"},
        {"GPUSIM_DRIVER_VERSION", "12.4"}, {"GPUSIM_COUNTERS", "yes"},
        {"GPUSIM_WMMA_LAYOUT", "2"},
    };
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        const char *printed = run_with(cases[i][0], cases[i][1], refused);
        assert_contains(printed, cases[i][0]);
        assert_contains(printed, "must be");
    }
}

static void no_device(void) {
    CHECK(cuInit(0) == CUDA_ERROR_NO_DEVICE);
}

static void describe(void) {
    int count = 0, minor, shared;
    CHECK(!cuInit(0) && !cuDeviceGetCount(&count));
    CHECK(!cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0));
    CHECK(!cuDeviceGetAttribute(&shared, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 0));
    fprintf(stderr, "%d %d %d", count, minor, shared);
}

TEST(test_devices) {
    run_with("GPUSIM_DEVICES", "0", no_device);
    assert_string_equal(run_with("GPUSIM_DEVICES", "4", describe), "4 0 232448");
    assert_string_equal(run_with("GPUSIM_ARCH", "", describe), "2 0 232448");
    assert_string_equal(run_with("GPUSIM_ARCH", "75", describe), "2 5 65536");
    assert_string_equal(run_with("GPUSIM_ARCH", "80", describe), "2 0 166912");
    assert_string_equal(run_with("GPUSIM_ARCH", "89", describe), "2 9 101376");
}

static void fill_a_mebibyte(void) {
    CUdeviceptr most, more;
    size_t left = 0, total = 0;
    enter();
    CHECK(!cuMemAlloc(&most, 1000 << 10) && !cuMemGetInfo(&left, &total));
    CHECK(left == 24 << 10 && total == 1 << 20);
    CHECK(cuMemAlloc(&more, left + 1) == CUDA_ERROR_OUT_OF_MEMORY);
    CHECK(!cuMemFree(most) && !cuMemAlloc(&more, total));
}

TEST(test_memory) {
    run_with("GPUSIM_MEMORY", "1M", fill_a_mebibyte);
    run_with("GPUSIM_MEMORY", "1024k", fill_a_mebibyte);
    run_with("GPUSIM_MEMORY", "1048576", fill_a_mebibyte);
}

static void old_driver(void) {
    int version;
    CUmodule module;
    CHECK(!cuDriverGetVersion(&version) && version == 12040);
    enter();
    CHECK(!cuModuleLoadData(&module, ".version 8.4\n.target sm_75\n.address_size 64\n"));
    CHECK(cuModuleLoadData(&module, ".version 8.5\n.target sm_75\n.address_size 64\n") == 222);
}

TEST(test_driver_version) {
    assert_contains(run_with("GPUSIM_DRIVER_VERSION", "12040", old_driver), "8.5");
}

static void late_work(void) {
    CUstream first = NULL, second = NULL;
    CUevent event = NULL;
    int *pinned;
    float time;
    enter();
    CHECK(!cuStreamCreate(&first, 0) && !cuStreamCreate(&second, 0) && !cuEventCreate(&event, 0));
    CHECK(!cuMemAllocHost((void **)&pinned, 3 * sizeof *pinned));
    CUdeviceptr mapped = (uintptr_t)pinned;
    CHECK(!cuMemsetD32Async(mapped, 1, 1, first) && !cuEventRecord(event, first));
    CHECK(!cuMemsetD32Async(mapped + 4, 2, 1, first) &&
          !cuMemsetD32Async(mapped + 8, 3, 1, second));
    CHECK(cuEventQuery(event) == CUDA_ERROR_NOT_READY && pinned[0] == 0);
    CHECK(!cuEventQuery(event) && pinned[0] == 1 && pinned[1] == 0);
    CHECK(!cuStreamSynchronize(first) && pinned[1] == 2 && pinned[2] == 0);
    for (int i = 0; i < 256; i++) // the queue is bounded
        CHECK(!cuMemsetD32Async(mapped, i, 1, first));
    CHECK(pinned[2] == 3 && pinned[0] == 1);
    CHECK(cuEventElapsedTime(&time, event, event) == CUDA_ERROR_NOT_SUPPORTED);
    CHECK(!cuStreamDestroy(first) && cuStreamSynchronize(first) == CUDA_ERROR_INVALID_HANDLE);
    CHECK(!cuCtxSynchronize() && pinned[0] == 255);
}

TEST(test_work_is_late) {
    run_with("GPUSIM_ARCH", "90", late_work);
}

static void launch_twice(void) {
    CUmodule module;
    CUfunction idle;
    enter();
    CHECK(!cuModuleLoadData(&module, driver_kernels) &&
          !cuModuleGetFunction(&idle, module, "idle"));
    for (int i = 0; i < 2; i++)
        CHECK(!cuLaunchKernel(idle, 3, 1, 1, 64, 1, 1, 0, NULL, NULL, NULL));
    CHECK(!cuDevicePrimaryCtxRelease(0));
}

TEST(test_counter_table) {
    assert_string_equal(run_with("GPUSIM_COUNTERS", "0", launch_twice), "");
    // Two launches of three blocks of two warps, each of which only returns.
    assert_contains(run_with("GPUSIM_COUNTERS", "1", launch_twice), "idle          2           12");
}
