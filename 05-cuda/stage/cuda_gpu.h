// CUDA devices as the harness sees them, for every stage that has a ladder on CUDA.
#pragma once

#include "cuda/device.h"
#include "harness/gpu.h"

// A stage's `devices`: each cuda:N, and gpusim:0, which is a spare where there is a GPU.
int gr_cuda_stage_devices(gr_stage_device *devices);

typedef struct gr_cuda_gpu {
    gr_gpu gpu; // the stage fills in `gemm` and `reduce`
    gr_cuda_device *device;
    CUevent start, stop;
    void *cublas; // its handle, once it has been used
} gr_cuda_gpu;

// Each stage keeps its own set, zeroed at first. Making a context and compiling PTX are slow, so a
// device that was opened stays open until the process ends, and keeps the context alive for the
// engine's workloads too.
typedef struct gr_cuda_gpus {
    gr_cuda_gpu items[GR_MAX_STAGE_DEVICES];
    int count;
} gr_cuda_gpus;

gr_cuda_gpu *gr_cuda_gpu_named(gr_cuda_gpus *gpus, const char *name, gr_error *error);

CUdeviceptr gr_cuda_address(gr_gpu_array array);
