// The devices that the drivers offer: their order, their limits, and whether they can serve.
#pragma once

#include "device/matrix_shapes.h"

typedef struct gr_vulkan_features {
    VkPhysicalDeviceFeatures2 v10;
    VkPhysicalDeviceVulkan11Features v11;
    VkPhysicalDeviceVulkan12Features v12;
    VkPhysicalDeviceVulkan13Features v13;
    gr_vulkan_matrix_features matrix; // linked only once it has its type
} gr_vulkan_features;

typedef struct gr_vulkan_physical {
    VkPhysicalDevice handle;
    gr_vulkan_description description;
    uint32_t vendor, product;
    uint8_t uuid[VK_UUID_SIZE];

    VkPhysicalDeviceLimits limits;
    VkPhysicalDeviceMemoryProperties memory;
    uint64_t largest_allocation;
    uint32_t subgroup_size;
    uint32_t queue_family, timestamp_bits;
    gr_vulkan_shape shapes[GR_VULKAN_MOST_SHAPES];
    int shape_count;
    gr_vulkan_features features; // those to turn on
} gr_vulkan_physical;

// The devices in the order of their numbers, for gr_free. Fails if there are none.
gr_vulkan_physical *gr_vulkan_list(gr_vulkan_instance *instance, int *count, gr_error *error);

// Links the structs, as Vulkan wants them, and returns the first.
VkPhysicalDeviceFeatures2 *gr_vulkan_chain(gr_vulkan_features *features);
