// VK_KHR_cooperative_matrix, for chapter 07. Many systems' headers are older than the extension, so
// the little that is needed of it is declared here, from the specification.
#pragma once

#include "device/instance.h"
#include "device/vulkan_device.h"

#define GR_VULKAN_MATRIX_EXTENSION "VK_KHR_cooperative_matrix"

// VkPhysicalDeviceCooperativeMatrixFeaturesKHR
typedef struct gr_vulkan_matrix_features {
    uint32_t type;
    void *next;
    VkBool32 matrices, robust_access;
} gr_vulkan_matrix_features;

enum { GR_VULKAN_MATRIX_FEATURES = 1000506000 }; // its type

// Lists the shapes of a device that has the extension, and returns how many there are.
int gr_vulkan_list_shapes(const gr_vulkan_instance *instance, VkPhysicalDevice device,
                          gr_vulkan_shape shapes[GR_VULKAN_MOST_SHAPES]);
