// The driver API as a GPU's driver has it. With the argument `cuda` the same tests run on one.
#include "base/testing.h"
#include "device.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef void any_function(void);

static any_function *find(const char *name) {
    void *address = dlsym(device.library, name);
    assert_non_null(address);
    any_function *function;
    memcpy((void *)&function, (void *)&address, sizeof function);
    return function;
}

// The second macro quotes the name after cuda.h has added its _v2.
#define QUOTE(name) #name
#define CALL(function, ...) ((__typeof__(function) *)find(QUOTE(function)))(__VA_ARGS__)
#define OK(...) assert_int_equal(CALL(__VA_ARGS__), CUDA_SUCCESS)
// A wrong code fails the test at its end, so that one run on a GPU lists every difference.
#define GIVES(code, ...) expect(CALL(__VA_ARGS__), CUDA_ERROR_##code, #__VA_ARGS__, __LINE__)

enum { COUNT = 64, BYTES = COUNT * sizeof(int) };

extern const unsigned char driver_kernels[];

static CUcontext primary;
static CUmodule module;
static CUdeviceptr values; // 0, 1, 2...
static int numbers[COUNT], wrong_codes;

static void expect(CUresult got, CUresult expected, const char *call, int line) {
    if (got != expected) {
        print_error("line %d: %s gave %d, not %d\n", line, call, got, expected);
        wrong_codes++;
    }
}

static int set_up(void **state) {
    (void)state;
    wrong_codes = 0;
    for (int i = 0; i < COUNT; i++)
        numbers[i] = i;
    OK(cuCtxSetCurrent, primary);
    OK(cuMemAlloc, &values, BYTES);
    OK(cuMemcpyHtoD, values, numbers, BYTES);
    OK(cuStreamSynchronize, NULL);
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    return wrong_codes;
}

static CUfunction kernel(const char *name) {
    CUfunction function;
    OK(cuModuleGetFunction, &function, module, name);
    return function;
}

static CUresult scale(CUdeviceptr address, short factor, char offset, CUstream stream) {
    return CALL(cuLaunchKernel, kernel("scale"), 1, 1, 1, COUNT, 1, 1, 0, stream,
                (void *[]){&offset, &address, &factor}, NULL);
}

static int value_at(CUdeviceptr address, int index) {
    int value;
    OK(cuMemcpyDtoH, &value, address + index * sizeof value, sizeof value);
    return value;
}

static int attribute(CUdevice_attribute which) {
    int value;
    OK(cuDeviceGetAttribute, &value, which, 0);
    return value;
}

#define TEST_IN_CONTEXT(name) TEST_WITH(name, set_up, tear_down)

TEST_IN_CONTEXT(test_devices) {
    int count, value;
    OK(cuDeviceGetCount, &count);
    GIVES(INVALID_DEVICE, cuDeviceGet, &value, count);
    GIVES(INVALID_DEVICE, cuDeviceGet, &value, -1);
    GIVES(INVALID_VALUE, cuDeviceGetCount, NULL);
    GIVES(INVALID_VALUE, cuInit, 1);
    GIVES(INVALID_VALUE, cuDeviceGetAttribute, &value, (CUdevice_attribute)9999, 0);
    assert_int_equal(attribute(CU_DEVICE_ATTRIBUTE_WARP_SIZE), 32);
    assert_int_equal(attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y), 65535);
    assert_int_equal(attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK), 49152);
    if (device.architecture == 90) {
        assert_int_equal(attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN), 232448);
        assert_int_equal(attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR), 2048);
    }
    const char *text;
    OK(cuGetErrorName, CUDA_ERROR_ILLEGAL_ADDRESS, &text);
    assert_string_equal(text, "CUDA_ERROR_ILLEGAL_ADDRESS");
    GIVES(INVALID_VALUE, cuGetErrorString, (CUresult)12345, &text);
}

TEST_IN_CONTEXT(test_contexts) {
    CUcontext made, current;
    CUdeviceptr memory;
#if CUDA_VERSION >= 13000
    OK(cuCtxCreate, &made, NULL, 0, 0);
#else
    OK(cuCtxCreate, &made, 0, 0);
#endif
    OK(cuCtxGetCurrent, &current);
    assert_ptr_equal(current, made);
    OK(cuMemAlloc, &memory, BYTES);
    expect(scale(memory, 1, 0, NULL), CUDA_ERROR_INVALID_HANDLE, "a foreign launch", __LINE__);
    OK(cuCtxDestroy, made);
    OK(cuCtxPopCurrent, &current);
    assert_ptr_equal(current, primary);
    GIVES(INVALID_CONTEXT, cuMemAlloc, &memory, BYTES);
    GIVES(INVALID_CONTEXT, cuCtxPopCurrent, &current);
    OK(cuCtxPushCurrent, primary);
    // The memory went with its context. NVIDIA's driver lets that pass, and gpusim must not.
    if (strncmp(device.name, "gpusim", strlen("gpusim")) == 0)
        GIVES(INVALID_VALUE, cuMemFree, memory);
}

TEST_IN_CONTEXT(test_memory) {
    CUdeviceptr memory, base;
    size_t size, total;
    OK(cuMemGetInfo, &size, &total);
    GIVES(INVALID_VALUE, cuMemAlloc, &memory, 0);
    GIVES(OUT_OF_MEMORY, cuMemAlloc, &memory, total + 1);
    OK(cuMemAlloc, &memory, size / 2);
    OK(cuMemFree, memory);
    OK(cuMemAllocPitch, &memory, &size, 100, 3, 4);
    assert_int_equal(size, 512);
    assert_int_equal(memory % 256, 0);
    GIVES(INVALID_VALUE, cuMemFree, memory + 4);
    OK(cuMemFree, memory);
    GIVES(INVALID_VALUE, cuMemFree, memory);
    OK(cuMemFree, 0);

    OK(cuMemGetAddressRange, &base, &size, values + 8);
    assert_true(base == values && size == BYTES);
    unsigned type;
    OK(cuPointerGetAttribute, &type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, values);
    assert_int_equal(type, CU_MEMORYTYPE_DEVICE);
    GIVES(INVALID_VALUE, cuPointerGetAttribute, &type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
          (uintptr_t)numbers);
}

TEST_IN_CONTEXT(test_copies) {
    GIVES(INVALID_VALUE, cuMemcpyHtoD, values + 4, numbers, BYTES);
    GIVES(INVALID_VALUE, cuMemcpyDtoH, numbers, 0, 4);
    GIVES(INVALID_VALUE, cuMemsetD32, values + 2, 0, 1);
    GIVES(INVALID_VALUE, cuMemsetD8, values, 0, BYTES + 1);
    OK(cuMemcpyHtoD, values, numbers, 0);
    OK(cuMemsetD16, values, 0x1234, 3);
    OK(cuMemsetD8, values + 7, 0x56, 1);
    OK(cuMemcpy, values + 8, values + 4, 4);
    assert_int_equal(value_at(values, 0), 0x12341234);
    assert_int_equal(value_at(values, 2), 0x56001234);

    int corner[4];
    OK(cuMemsetD2D32, values + 44, 32, 99, 1, 2); // of an 8 x 8 matrix, column 3 in rows 1 and 2
    CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                          .srcDevice = values,
                          .srcPitch = 32,
                          .srcXInBytes = 8,
                          .srcY = 2,
                          .dstMemoryType = CU_MEMORYTYPE_HOST,
                          .dstHost = corner,
                          .dstPitch = 8,
                          .WidthInBytes = 8,
                          .Height = 2};
    OK(cuMemcpy2D, &copy);
    assert_memory_equal(corner, ((int[]){18, 99, 26, 27}), sizeof corner);

    // Pageable memory may be changed, or read, as soon as the call returns.
    OK(cuMemcpyHtoDAsync, values, numbers, BYTES, NULL);
    numbers[1] = -1;
    OK(cuMemcpyDtoHAsync, corner, values, sizeof corner, NULL);
    assert_int_equal(corner[1], 1);
}

TEST_IN_CONTEXT(test_pinned_memory) {
    int *pinned;
    CUdeviceptr mapped;
    OK(cuMemHostAlloc, (void **)&pinned, BYTES, CU_MEMHOSTALLOC_DEVICEMAP);
    OK(cuMemHostGetDevicePointer, &mapped, pinned, 0);
    OK(cuMemcpyDtoHAsync, pinned, values, BYTES, NULL);
    assert_int_equal(scale(mapped, 2, 1, NULL), CUDA_SUCCESS);
    OK(cuStreamSynchronize, NULL);
    assert_int_equal(pinned[10], 21);
    OK(cuMemFreeHost, pinned);
    GIVES(INVALID_VALUE, cuMemFreeHost, numbers);

    OK(cuMemHostRegister, numbers, BYTES, 0);
    GIVES(HOST_MEMORY_ALREADY_REGISTERED, cuMemHostRegister, numbers, BYTES, 0);
    OK(cuMemHostUnregister, numbers);
    GIVES(HOST_MEMORY_NOT_REGISTERED, cuMemHostUnregister, numbers);
}

TEST_IN_CONTEXT(test_modules) {
    CUmodule other;
    CUfunction function;
    CUdeviceptr table;
    size_t size;
    GIVES(NOT_FOUND, cuModuleGetFunction, &function, module, "absent");
    GIVES(NOT_FOUND, cuModuleGetGlobal, &table, &size, module, "absent");
    GIVES(FILE_NOT_FOUND, cuModuleLoad, &other, GR_SOURCE_DIR "/absent.ptx");
    GIVES(UNSUPPORTED_PTX_VERSION, cuModuleLoadData, &other,
          ".version 99.0\n.target sm_75\n.address_size 64\n");
    char log[256] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *settings[] = {log, (void *)sizeof log}; // NOLINT(performance-no-int-to-ptr)
    GIVES(INVALID_PTX, cuModuleLoadDataEx, &other,
          ".version 7.0\n.target sm_75\n.address_size 64\n.entry k( {", 2, options, settings);
    assert_contains(log, "line 4");

    char path[] = "/tmp/gpusim-test-XXXXXX";
    int file = mkstemp(path);
    assert_true(file >= 0 && dprintf(file, "%s", driver_kernels) > 0 && close(file) == 0);
    CUresult loaded = CALL(cuModuleLoad, &other, path);
    unlink(path);
    assert_int_equal(loaded, CUDA_SUCCESS);
    OK(cuModuleGetGlobal, &table, &size, other, "table");
    assert_int_equal(size, 16);
    OK(cuMemsetD32, table + 4, 50, 1);
    OK(cuModuleGetFunction, &function, other, "read_table");
    OK(cuLaunchKernel, function, 1, 1, 1, 4, 1, 1, 0, NULL, (void *[]){&values}, NULL);
    OK(cuModuleUnload, other);
    assert_int_equal(value_at(values, 1), 50);
    assert_int_equal(value_at(values, 3), 4);
}

TEST_IN_CONTEXT(test_launches) {
    CUfunction idle = kernel("idle");
    GIVES(INVALID_VALUE, cuLaunchKernel, idle, 0, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL);
    GIVES(INVALID_VALUE, cuLaunchKernel, idle, 1, 65536, 1, 1, 1, 1, 0, NULL, NULL, NULL);
    GIVES(INVALID_VALUE, cuLaunchKernel, idle, 1, 1, 1, 33, 32, 1, 0, NULL, NULL, NULL);
    GIVES(INVALID_VALUE, cuLaunchKernel, idle, 1, 1, 1, 1, 1, 65, 0, NULL, NULL, NULL);
    GIVES(INVALID_VALUE, cuLaunchKernel, idle, 1, 1, 1, 1, 1, 1, 49153, NULL, NULL, NULL);
    GIVES(INVALID_VALUE, cuLaunchKernel, kernel("bounded"), 1, 1, 1, 129, 1, 1, 0, NULL, NULL,
          NULL);
    GIVES(INVALID_VALUE, cuLaunchKernel, kernel("scale"), 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL);
    GIVES(INVALID_HANDLE, cuLaunchKernel, NULL, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL);
    OK(cuLaunchKernel, idle, 1, 65535, 1, 1, 1, 1, 0, NULL, NULL, NULL);

    int most = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN), value;
    CUfunction_attribute opt_in = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    GIVES(INVALID_VALUE, cuFuncSetAttribute, idle, opt_in, most + 1);
    OK(cuFuncSetAttribute, idle, opt_in, most);
    OK(cuLaunchKernel, idle, 1, 1, 1, 1024, 1, 1, most, NULL, NULL, NULL);
    OK(cuOccupancyMaxActiveBlocksPerMultiprocessor, &value, idle, 32, most);
    assert_int_equal(value, 1);
    OK(cuFuncGetAttribute, &value, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel("bounded"));
    assert_int_equal(value, 128);

    struct {
        char offset;
        CUdeviceptr values;
        short factor;
    } packed = {5, values, 3};
    size_t size = offsetof(__typeof__(packed), factor) + sizeof(short);
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    CUlaunchConfig config = {1, 1, 1, COUNT, 1, 1, .hStream = NULL};
    OK(cuLaunchKernelEx, &config, kernel("scale"), NULL, extra);
    packed.factor = 0; // the launch has its own copy
    assert_int_equal(value_at(values, 10), 35);
}

static void count_call(void *calls) {
    ++*(int *)calls;
}

TEST_IN_CONTEXT(test_streams_and_events) {
    CUstream blocking, apart;
    CUevent event, untimed;
    float time;
    int calls = 0;
    GIVES(INVALID_VALUE, cuStreamCreate, &apart, 64);
    OK(cuStreamCreate, &blocking, CU_STREAM_DEFAULT);
    OK(cuStreamCreate, &apart, CU_STREAM_NON_BLOCKING);
    OK(cuEventCreate, &event, CU_EVENT_DEFAULT);
    OK(cuEventCreate, &untimed, CU_EVENT_DISABLE_TIMING);
    OK(cuEventQuery, event);
    GIVES(INVALID_HANDLE, cuEventElapsedTime, &time, event, event);

    assert_int_equal(scale(values, 2, 0, blocking), CUDA_SUCCESS);
    assert_int_equal(scale(values, 1, 1, NULL), CUDA_SUCCESS);
    assert_int_equal(scale(values, 3, 0, blocking), CUDA_SUCCESS);
    OK(cuEventRecord, event, blocking);
    OK(cuStreamDestroy, blocking);
    OK(cuStreamWaitEvent, apart, event, 0);
    assert_int_equal(scale(values, 1, 2, apart), CUDA_SUCCESS);
    OK(cuLaunchHostFunc, apart, count_call, &calls);
    OK(cuEventRecord, untimed, apart);
    while (CALL(cuEventQuery, untimed) == CUDA_ERROR_NOT_READY)
        continue;
    assert_int_equal(calls, 1);
    assert_int_equal(value_at(values, 5), (5 * 2 + 1) * 3 + 2);
    GIVES(INVALID_HANDLE, cuEventElapsedTime, &time, event, untimed);
    OK(cuStreamQuery, apart);
    OK(cuEventDestroy, event);
    OK(cuStreamDestroy, apart);
}

TEST_IN_CONTEXT(test_peers) {
    int count, able = 0;
    OK(cuDeviceGetCount, &count);
    if (count > 1)
        OK(cuDeviceCanAccessPeer, &able, 0, 1);
    if (!able)
        skip();
    CUcontext peer;
    CUdeviceptr remote;
    OK(cuDevicePrimaryCtxRetain, &peer, 1);
    OK(cuCtxPushCurrent, peer);
    OK(cuMemAlloc, &remote, BYTES);
    OK(cuCtxPopCurrent, NULL);
    OK(cuMemcpyPeerAsync, remote, peer, values, primary, BYTES, NULL);
    GIVES(PEER_ACCESS_NOT_ENABLED, cuCtxDisablePeerAccess, peer);
    OK(cuCtxEnablePeerAccess, peer, 0);
    GIVES(PEER_ACCESS_ALREADY_ENABLED, cuCtxEnablePeerAccess, peer, 0);
    assert_int_equal(scale(remote, 2, 0, NULL), CUDA_SUCCESS);
    OK(cuMemcpyPeer, values, primary, remote, peer, BYTES);
    assert_int_equal(value_at(values, 7), 14);
    OK(cuDevicePrimaryCtxRelease, 1);
}

// More launches than may wait at once, in the thread's own default stream.
static void *count_up(void *result) {
    CUdeviceptr memory;
    CALL(cuCtxSetCurrent, primary);
    CALL(cuMemAlloc, &memory, BYTES);
    CALL(cuMemsetD32Async, memory, 0, COUNT, CU_STREAM_PER_THREAD);
    for (int i = 0; i < 600; i++)
        scale(memory, 1, 1, CU_STREAM_PER_THREAD);
    ((__typeof__(cuMemcpyDtoH) *)find("cuMemcpyDtoH_v2_ptds"))(result, memory, sizeof(int));
    CALL(cuMemFree, memory);
    return NULL;
}

TEST_IN_CONTEXT(test_threads) {
    pthread_t threads[4];
    int results[4] = {0};
    for (int i = 0; i < 4; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, count_up, &results[i]), 0);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    assert_memory_equal(results, ((int[]){600, 600, 600, 600}), sizeof results);
}

TEST_IN_CONTEXT(test_graphs) {
    CUstream stream;
    CUgraph graph;
    CUgraphExec ready;
    OK(cuStreamCreate, &stream, 0);
    OK(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_RELAXED);
    assert_int_equal(scale(values, 2, 0, stream), CUDA_SUCCESS);
    assert_int_equal(scale(values, 1, 1, stream), CUDA_SUCCESS);
    OK(cuStreamEndCapture, stream, &graph);
    OK(cuGraphInstantiateWithFlags, &ready, graph, 0);
    OK(cuGraphDestroy, graph);
    assert_int_equal(value_at(values, 5), 5);
    OK(cuGraphLaunch, ready, stream);
    OK(cuGraphLaunch, ready, stream);
    assert_int_equal(value_at(values, 5), 23);
    OK(cuGraphExecDestroy, ready);

    OK(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_RELAXED);
    GIVES(STREAM_CAPTURE_UNSUPPORTED, cuStreamSynchronize, stream);
    GIVES(STREAM_CAPTURE_INVALIDATED, cuStreamEndCapture, stream, &graph);
    OK(cuStreamSynchronize, stream);
    OK(cuStreamDestroy, stream);
}

TEST_IN_CONTEXT(test_calls_during_a_capture) {
    CUstream stream;
    CUgraph graph;
    CUdeviceptr memory;
    OK(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    for (int mode = 0; mode < CU_STREAM_CAPTURE_MODE_RELAXED; mode++) {
        OK(cuStreamBeginCapture, stream, (CUstreamCaptureMode)mode);
        GIVES(STREAM_CAPTURE_UNSUPPORTED, cuMemAlloc, &memory, 64);
        GIVES(STREAM_CAPTURE_INVALIDATED, cuStreamEndCapture, stream, &graph);
    }
    OK(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_RELAXED);
    OK(cuMemAlloc, &memory, 64);
    expect(((__typeof__(cuCtxSynchronize) *)find("cuCtxSynchronize"))(),
           CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "cuCtxSynchronize", __LINE__);
    GIVES(STREAM_CAPTURE_INVALIDATED, cuStreamEndCapture, stream, &graph);
    OK(cuMemFree, memory);
    OK(cuStreamDestroy, stream);
}

TEST_IN_CONTEXT(test_proc_address) {
    void *address;
    CUdriverProcAddressQueryResult status;
    OK(cuGetProcAddress, "cuMemAlloc", &address, 12000, 0, &status);
    assert_ptr_equal(address, dlsym(device.library, "cuMemAlloc_v2"));
    OK(cuGetProcAddress, "cuCtxSynchronize", &address, 12000, 0, &status);
    assert_ptr_equal(address, dlsym(device.library, "cuCtxSynchronize"));
    OK(cuGetProcAddress, "cuLaunchKernel", &address, 12000,
       CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, &status);
    assert_ptr_equal(address, dlsym(device.library, "cuLaunchKernel_ptsz"));
    OK(cuGetProcAddress, "cuAbsent", &address, 12000, 0, &status);
    assert_true(!address && status == CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
}

// The last, since the error stays.
TEST_IN_CONTEXT(test_sticky_error) {
    CUdeviceptr memory;
    CUstream stream;
    assert_int_equal(scale(0, 1, 0, NULL), CUDA_SUCCESS);
    GIVES(ILLEGAL_ADDRESS, cuStreamSynchronize, NULL);
    GIVES(ILLEGAL_ADDRESS, cuStreamSynchronize, NULL);
    GIVES(ILLEGAL_ADDRESS, cuMemAlloc, &memory, BYTES);
    GIVES(ILLEGAL_ADDRESS, cuStreamCreate, &stream, 0);
    GIVES(ILLEGAL_ADDRESS, cuMemcpyDtoH, numbers, values, BYTES);
    GIVES(ILLEGAL_ADDRESS, cuMemFree, values);
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: %s cuda|LIBRARY\n", argv[0]);
        return 2;
    }
    device_open(argv[1]);
    MUST(cuDevicePrimaryCtxRetain(&primary, 0));
    module = device_load(driver_kernels);
    return RUN_TESTS();
}
