// One open CUDA device: its context, its one stream, its memory and its kernels. It fills in the
// table of gpu/device.h. What is declared here is for code that knows it has CUDA.
#pragma once

#include "device/driver.h"
#include "gpu/device.h"

typedef struct gr_cuda_device {
    gr_gpu_device gpu; // named "cuda:0" or "gpusim:1"
    const gr_cuda_api *api;
    CUdevice handle;
    CUcontext context;
    CUstream stream;  // all work goes here, in order
    int architecture; // 90 for compute capability 9.0
    int multiprocessors;
    int shared_bytes_limit; // for one block
} gr_cuda_device;

extern const gr_gpu_calls gr_cuda_calls;

// "cuda:N" or "gpusim:N".
gr_cuda_device *gr_cuda_open(const char *name, gr_error *error);
void gr_cuda_close(gr_cuda_device *device);

// The driver acts on the calling thread's current context, which a program with CUDA calls of its
// own relies on too. Entering makes the device's context current, and leaving brings back the one
// from before. Every function here does both itself; do them around any direct use of `api`.
// Leaving returns `result`, so the usual form is
//     return gr_cuda_enter(device, error) && gr_cuda_leave(device, work(device, error));
bool gr_cuda_enter(gr_cuda_device *device, gr_error *error);
bool gr_cuda_leave(gr_cuda_device *device, bool result);

// That form, around one GR_CUDA_CALL.
#define GR_CUDA_CALL_ON(device, error, function, ...)                                         \
    (gr_cuda_enter(device, error) &&                                                          \
     gr_cuda_leave(device, gr_cuda_check((device)->api, (device)->api->function(__VA_ARGS__), \
                                         #function, error)))

// Host memory that every card can copy to and from by itself. It lasts until the next call.
void *gr_cuda_pinned(gr_cuda_device *device, size_t bytes, gr_error *error);

// Each kernel is extern "C" and takes one struct, which the host and the kernel both include.
#define GR_CUDA_KERNEL(ptx, entry)       \
    {                                    \
        .name = (entry), .code = { ptx } \
    }

// All that a dispatch is on CUDA: it queues a launch, having copied `argument`. The
// engine's kernels come here through gr_gpu_dispatch, so that the cost report sees them.
bool gr_cuda_launch(gr_cuda_device *device, const gr_gpu_kernel *kernel, gr_gpu_grid grid,
                    const void *argument, gr_error *error);
