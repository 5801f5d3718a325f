// Vulkan devices as the harness sees them, for every stage that runs on Vulkan.
#pragma once

#include "device/vulkan_device.h"
#include "harness/gpu/job.h"

// A stage's `devices`: each vulkan:N, or else vulkan:0 as unavailable. One that runs on the CPU is
// a spare where there is a GPU.
int gr_vulkan_stage_devices(gr_stage_device *devices);

gr_gpu_opener gr_vulkan_stage_open;
