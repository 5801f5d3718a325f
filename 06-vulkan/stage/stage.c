// Chapter 06 for the harness: the ladders, and the engine on Vulkan.
#include "engine_stage.h"
#include "harness/gpu/gpu_stage.h"
#include "ladder/vulkan_ladders.h"
#include "vulkan_gpu.h"

// Vulkan has no BLAS to be a baseline, so gradus-bench borrows another stage's. A GPU that also
// drives a screen is reset if one submission takes seconds, so the slow rungs stop early.
static const gr_gpu_stage on_vulkan = {
    .open = gr_vulkan_stage_open,
    .ladders = &gr_vulkan_ladders,
    .largest_size = 2048,
    .largest_top_size = 4096,
};
GR_DEFINE_GPU_LADDERS(&on_vulkan)

const gr_stage gr_vulkan_stage = {
    .chapter = "06-vulkan",
    .devices = gr_vulkan_stage_devices,
    GR_GPU_LADDERS,
    GR_ENGINE_WORKLOADS,
};
