// The CUDA driver, opened at run time, so that one build runs with a GPU and without one.
#pragma once

#include "base/error.h"

#include <cuda.h>

// cuda.h renames many of these: cuMemAlloc is a macro for cuMemAlloc_v2. The macro applies here, at
// each call and to the name that is looked up, so all three agree.
// clang-format off
#define GR_CUDA_FUNCTIONS(X)                                                                    \
    X(cuInit) X(cuGetErrorName) X(cuGetErrorString)                                             \
    X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName) X(cuDeviceGetAttribute)               \
    X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease)                                    \
    X(cuCtxPushCurrent) X(cuCtxPopCurrent)                                                      \
    X(cuMemAlloc) X(cuMemFree) X(cuMemGetInfo) X(cuMemHostAlloc) X(cuMemFreeHost)               \
    X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync) X(cuMemcpyDtoDAsync) X(cuMemsetD8Async)           \
    X(cuModuleLoadDataEx) X(cuModuleUnload) X(cuModuleGetFunction) X(cuFuncSetAttribute)        \
    X(cuLaunchKernel) X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamSynchronize)               \
    X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuEventSynchronize)                   \
    X(cuEventElapsedTime) X(cuStreamBeginCapture) X(cuStreamEndCapture) X(cuGraphDestroy)       \
    X(cuGraphInstantiateWithFlags) X(cuGraphLaunch) X(cuGraphExecDestroy) X(cuStreamQuery)      \
    X(cuDeviceCanAccessPeer) X(cuCtxEnablePeerAccess) X(cuMemcpyPeerAsync)
// clang-format on

#define GR_CUDA_MEMBER(name) __typeof__(name) *(name);

typedef void gr_cuda_function(void);

typedef struct gr_cuda_api {
    GR_CUDA_FUNCTIONS(GR_CUDA_MEMBER)
    void *library;
    gr_cuda_function *(*find_symbol)(const char *name); // in its place, where there is no driver
    int version;      // the newest CUDA that the driver supports: 13000 for 13.0
    int device_count; // at least 1
    bool emulated;    // it is gpusim, under whichever name
} gr_cuda_api;

// Opens the driver of a family of devices: NVIDIA's for "cuda", or "gpusim". It fails if there is
// no such driver, if that is too old for this build's PTX, or if it has no device. A driver stays
// loaded until the process ends.
bool gr_cuda_load(const char *family, gr_cuda_api *api, gr_error *error);

// How many devices the family has. With none, `reason` says why.
int gr_cuda_count_devices(const char *family, gr_error *reason);

// Any other function of the driver, such as gpusimGetCounters, or NULL. Cast it to its real type.
gr_cuda_function *gr_cuda_symbol(const gr_cuda_api *api, const char *name);

// True for CUDA_SUCCESS. Otherwise it records "<what> failed: " and the driver's own words.
bool gr_cuda_check(const gr_cuda_api *api, CUresult result, const char *what, gr_error *error);

// GR_CUDA_CALL(api, error, cuEventRecord, event, stream) calls a function and checks its result.
#define GR_CUDA_CALL(api, error, function, ...) \
    gr_cuda_check(api, (api)->function(__VA_ARGS__), #function, error)

// The same for one that makes `*handle`. The driver does not say what a failure leaves there.
#define GR_CUDA_MAKE(api, error, function, handle, ...) \
    (GR_CUDA_CALL(api, error, function, handle, __VA_ARGS__) || (*(handle) = NULL, false))
