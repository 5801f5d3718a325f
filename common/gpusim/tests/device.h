// The CUDA driver behind a test or a benchmark. It is opened at run time, so that one binary runs
// on gpusim and on a real GPU.
#pragma once

#include <cuda.h>
#include <stdbool.h>

#define DRIVER_FUNCTIONS(X)     \
    X(cuInit)                   \
    X(cuDriverGetVersion)       \
    X(cuGetErrorName)           \
    X(cuDeviceGet)              \
    X(cuDeviceGetName)          \
    X(cuDeviceGetAttribute)     \
    X(cuDevicePrimaryCtxRetain) \
    X(cuDevicePrimaryCtxReset)  \
    X(cuCtxSetCurrent)          \
    X(cuStreamSynchronize)      \
    X(cuMemAlloc)               \
    X(cuMemFree)                \
    X(cuMemcpyHtoD)             \
    X(cuMemcpyDtoH)             \
    X(cuModuleLoadDataEx)       \
    X(cuModuleUnload)           \
    X(cuModuleGetFunction)      \
    X(cuModuleGetGlobal)        \
    X(cuLaunchKernel)

typedef struct test_device {
    void *library;
    char name[128];
    int architecture; // 90 for compute capability 9.0
    int driver_version;
#define DECLARE(function) __typeof__(function) *(function);
    DRIVER_FUNCTIONS(DECLARE)
#undef DECLARE
} test_device;

extern test_device device;

// `driver` is "cuda" for the machine's own, or the path of a library. Exits with status 77 if the
// machine has no GPU.
void device_open(const char *driver);

// Ends the program, naming the call, unless it succeeds.
#define MUST(call) device_must(device.call, #call)
void device_must(CUresult result, const char *call);

// Starts afresh after a kernel's fault. Every module and all memory is lost.
void device_reset(void);

CUmodule device_load(const void *ptx);

typedef struct device_buffer {
    void *host;
    size_t bytes;
} device_buffer;

#define BUFFER(array) ((device_buffer){array, sizeof(array)})

// Copies up to 8 buffers to the device, runs a kernel whose parameters are their addresses, and
// copies them back. A buffer of zero bytes ends the list. After a failure the device is reset.
CUresult device_run(CUmodule module, const char *kernel, unsigned blocks, unsigned threads,
                    const device_buffer *buffers);
#define RUN(module, kernel, blocks, threads, ...) \
    device_run(module, kernel, blocks, threads, (device_buffer[]){__VA_ARGS__, {0}})
