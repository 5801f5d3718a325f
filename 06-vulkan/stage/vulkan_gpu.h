// Vulkan devices as the harness sees them, for every stage that has a ladder on Vulkan.
#pragma once

#include "harness/gpu.h"
#include "ladder/vulkan_gemm_ladder.h"

// A stage's `devices`: each vulkan:N, or else vulkan:0 as unavailable. One that runs on the CPU is
// a spare where there is a GPU.
int gr_vulkan_stage_devices(gr_stage_device *devices);

typedef struct gr_vulkan_gpu {
    gr_gpu gpu; // the stage fills in `gemm` and `reduce`. An array's buffer is a gr_vulkan_buffer.
    gr_vulkan_device *device;
} gr_vulkan_gpu;

// Each stage keeps its own set, by number, zeroed at first. Compiling pipelines is slow, so a
// device that was opened stays open until the process ends.
typedef struct gr_vulkan_gpus {
    gr_vulkan_gpu items[GR_MAX_STAGE_DEVICES];
} gr_vulkan_gpus;

gr_vulkan_gpu *gr_vulkan_gpu_named(gr_vulkan_gpus *gpus, const char *name, gr_error *error);

gr_vulkan_gemm gr_vulkan_gemm_of(const gr_gemm_problem *problem, const gr_gpu_array *arrays);
