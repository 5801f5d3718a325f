// A connection to the machine's Vulkan drivers, with or without the validation layer in between.
#pragma once

#include "device/loader.h"

typedef struct gr_vulkan_instance {
    gr_vulkan_functions vk;
    VkInstance handle;
    VkDebugUtilsMessengerEXT messenger;
    gr_error complaint; // the validation layer's first message that nobody has been told of
} gr_vulkan_instance;

// `instance` starts zeroed, must not move, and is destroyed whether or not this succeeds.
bool gr_vulkan_create_instance(gr_vulkan_instance *instance, bool validate, gr_error *error);
void gr_vulkan_destroy_instance(gr_vulkan_instance *instance);

// Fails, once, with what the validation layer has said since the last call.
bool gr_vulkan_check_validation(gr_vulkan_instance *instance, gr_error *error);

// Fails with what to do about a machine that has no device.
bool gr_vulkan_no_device(gr_error *error);
