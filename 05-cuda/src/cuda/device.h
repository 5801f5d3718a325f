// One open CUDA device: its context, its one stream, its memory and its kernels. The back end, the
// ladders and later chapters all work through this. A call that fails returns false or NULL and
// says why in `error`.
#pragma once

#include "cuda/driver.h"
#include "tensor/instruction.h"
#include "tensor/pool.h"

#include <stdint.h>

typedef struct gr_cuda_device {
    const gr_cuda_api *api;
    CUdevice handle;
    CUcontext context;
    CUstream stream; // all work goes here, in order
    char name[32];   // "cuda:0", "gpusim:1"
    char model[96];  // "NVIDIA H100 80GB HBM3"
    bool emulated;
    int architecture; // 90 for compute capability 9.0
    int multiprocessors;
    int shared_bytes_limit;                  // for one block
    const struct gr_cuda_epilogue *epilogue; // of the next products, or NULL: see gemm/product.h
} gr_cuda_device;

// "cuda:N" or "gpusim:N".
gr_cuda_device *gr_cuda_open(const char *name, gr_error *error);
void gr_cuda_close(gr_cuda_device *device);

// Makes the device's context current in the calling thread. Every function here does that itself;
// call it before using `api` directly.
bool gr_cuda_enter(gr_cuda_device *device, gr_error *error);

bool gr_cuda_synchronize(gr_cuda_device *device, gr_error *error);

// ---- Memory. It is pooled, and may be released as soon as the last launch that uses it is queued.

typedef struct gr_cuda_buffer {
    gr_block block;
    CUdeviceptr address;
} gr_cuda_buffer;

gr_cuda_buffer *gr_cuda_allocate(gr_cuda_device *device, size_t bytes, gr_error *error);
void gr_cuda_release(gr_cuda_device *device, gr_cuda_buffer *buffer); // NULL is fine

// An upload has read its source when it returns, and does not wait for earlier kernels unless
// megabytes of uploads are queued behind them. A download waits, and has filled its target.
bool gr_cuda_upload(gr_cuda_device *device, CUdeviceptr target, const void *source, size_t bytes,
                    gr_error *error);
bool gr_cuda_download(gr_cuda_device *device, void *target, CUdeviceptr source, size_t bytes,
                      gr_error *error);

// Host memory that every card can copy to and from by itself. It lasts until the next call.
void *gr_cuda_pinned(gr_cuda_device *device, size_t bytes, gr_error *error);

// ---- Kernels. Each is extern "C" and takes one struct, which the host and the kernel both
// include.

typedef struct gr_cuda_kernel {
    const unsigned char *ptx; // loaded when it is first needed
    const char *name;
} gr_cuda_kernel;

typedef struct gr_cuda_grid {
    int64_t blocks[3], threads[3]; // x, y and z; a 0 counts as 1
    size_t shared_bytes;           // dynamic shared memory
} gr_cuda_grid;

// Queues a launch, having copied `argument`. A grid beyond the device's limits is an error.
bool gr_cuda_launch(gr_cuda_device *device, const gr_cuda_kernel *kernel, gr_cuda_grid grid,
                    const void *argument, gr_error *error);
