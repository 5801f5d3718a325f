// CUDA devices as the harness sees them, for every stage that runs on CUDA.
#pragma once

#include "device/cuda_device.h"
#include "harness/gpu/job.h"

// A stage's `devices`: each cuda:N, and gpusim:0, which is a spare where there is a GPU.
int gr_cuda_stage_devices(gr_stage_device *devices);

gr_gpu_opener gr_cuda_stage_open;
