// The cooperative-matrix ladder, from the lowest rung up. Link gradus_07_vulkan_ladder for it.
#pragma once

#include "vulkan_gemm/product.h"

typedef struct gr_vulkan_tensor_rung {
    const char *name;
    // Records the product. A and B are both f16 or both bf16, as `p.dtype` says, with any strides.
    // C is not empty. Fails with GR_UNSUPPORTED where gr_vulkan_tensor_obstacle names one.
    bool (*run)(gr_vulkan_device *device, gr_vulkan_product product, gr_error *error);
} gr_vulkan_tensor_rung;

enum { GR_VULKAN_TENSOR_RUNGS = 2 };
extern const gr_vulkan_tensor_rung gr_vulkan_tensor_rungs[GR_VULKAN_TENSOR_RUNGS];

// Why no rung can take inputs of that precision, on this device or in this build. NULL if all can.
const char *gr_vulkan_tensor_obstacle(const gr_vulkan_device *device, gr_precision precision);
