// Opens a CUDA driver, and runs kernels on copies of host arrays.
#include "device.h"

#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_BUFFERS = 8, SKIPPED = 77 };

test_device device;

void device_must(CUresult result, const char *call) {
    if (result != CUDA_SUCCESS) {
        const char *name = "an unknown error";
        device.cuGetErrorName(result, &name);
        fprintf(stderr, "%s gave %s\n", call, name);
        exit(1);
    }
}

static void find_function(void *slot, const char *name) {
    void *function = dlsym(device.library, name);
    if (!function) {
        fprintf(stderr, "the driver lacks %s\n", name);
        exit(1);
    }
    memcpy(slot, (void *)&function, sizeof function);
}

static CUdevice enter_context(void) {
    CUdevice first;
    CUcontext context;
    MUST(cuDeviceGet(&first, 0));
    MUST(cuDevicePrimaryCtxRetain(&context, first));
    MUST(cuCtxSetCurrent(context));
    return first;
}

void device_open(const char *driver) {
    bool real = strcmp(driver, "cuda") == 0;
    device.library = dlopen(real ? "libcuda.so.1" : driver, RTLD_NOW);
    if (!device.library) {
        fprintf(stderr, "%s%s\n", real ? "skipped: " : "", dlerror());
        exit(real ? SKIPPED : 1);
    }
    // Quoting in a second macro gives the name after cuda.h has added its _v2.
#define QUOTE(function) #function
#define FIND(function) find_function((void *)&device.function, QUOTE(function));
    DRIVER_FUNCTIONS(FIND)

    CUresult result = device.cuInit(0);
    if (real && (result == CUDA_ERROR_NO_DEVICE || result == CUDA_ERROR_STUB_LIBRARY)) {
        fprintf(stderr, "skipped: the driver finds no GPU\n");
        exit(SKIPPED);
    }
    device_must(result, "cuInit(0)");

    CUdevice first = enter_context();
    int major, minor;
    MUST(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, first));
    MUST(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, first));
    MUST(cuDeviceGetName(device.name, sizeof device.name, first));
    MUST(cuDriverGetVersion(&device.driver_version));
    device.architecture = 10 * major + minor;
}

void device_reset(void) {
    CUdevice first;
    MUST(cuDeviceGet(&first, 0));
    MUST(cuDevicePrimaryCtxReset(first));
    enter_context();
}

CUmodule device_load(const void *ptx) {
    char log[1024] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)sizeof log}; // NOLINT(performance-no-int-to-ptr)
    CUmodule module;
    CUresult result = device.cuModuleLoadDataEx(&module, ptx, 2, options, values);
    fputs(log, stderr);
    device_must(result, "cuModuleLoadDataEx");
    return module;
}

CUresult device_run(CUmodule module, const char *kernel, unsigned blocks, unsigned threads,
                    const device_buffer *buffers) {
    CUfunction function;
    CUdeviceptr addresses[MAX_BUFFERS];
    void *parameters[MAX_BUFFERS];
    int count = 0;
    MUST(cuModuleGetFunction(&function, module, kernel));
    for (; count < MAX_BUFFERS && buffers[count].bytes; count++) {
        MUST(cuMemAlloc(&addresses[count], buffers[count].bytes));
        MUST(cuMemcpyHtoD(addresses[count], buffers[count].host, buffers[count].bytes));
        parameters[count] = &addresses[count];
    }
    MUST(cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, NULL, parameters, NULL));
    CUresult result = device.cuStreamSynchronize(NULL);
    if (result != CUDA_SUCCESS) {
        device_reset();
        return result;
    }
    for (int i = 0; i < count; i++) {
        MUST(cuMemcpyDtoH(buffers[i].host, addresses[i], buffers[i].bytes));
        MUST(cuMemFree(addresses[i]));
    }
    return CUDA_SUCCESS;
}
