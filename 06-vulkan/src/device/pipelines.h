// A pipeline is a shader compiled for this device, with its specialization constants filled in.
// All share one layout, which kernels/arrays.glsl describes from the shader's side.
#pragma once

#include "device/logical.h"

enum { GR_VULKAN_ARGUMENTS_BINDING = GR_GPU_ARRAYS, GR_VULKAN_BUCKETS = 256 };

// The push constants.
typedef struct gr_vulkan_placement {
    uint64_t addresses[GR_GPU_ARRAYS];
    uint32_t skipped[GR_GPU_ARRAYS];
    uint32_t first_group;
} gr_vulkan_placement;

typedef struct gr_vulkan_pipelines {
    gr_vulkan_logical *logical;
    VkDescriptorSetLayout bindings;
    VkPipelineLayout layout;
    struct gr_vulkan_pipeline *buckets[GR_VULKAN_BUCKETS];
} gr_vulkan_pipelines;

bool gr_vulkan_open_pipelines(gr_vulkan_pipelines *pipelines, gr_error *error);
void gr_vulkan_close_pipelines(gr_vulkan_pipelines *pipelines);

// Those of one shader, or with NULL, all. None of them may be waiting to run.
void gr_vulkan_destroy_pipelines(gr_vulkan_pipelines *pipelines, const unsigned char *spirv);

// Compiles it the first time that it is asked for. VK_NULL_HANDLE on failure.
VkPipeline gr_vulkan_pipeline_for(gr_vulkan_pipelines *pipelines, const gr_gpu_work *work, bool far,
                                  gr_error *error);
