// The logical device, which is the bottom layer of this folder. Each layer above it keeps its own
// state, and uses only those below. They are, in rising order: slab and pipelines; commands;
// buffer, recording and timestamps; transfer and dispatch. device.c puts them together.
#pragma once

#include "device/physical.h"
#include "device/settings.h"

typedef struct gr_vulkan_logical {
    gr_vulkan_device device;
    gr_vulkan_instance instance;
    const gr_vulkan_functions *vk; // the instance's
    gr_vulkan_physical physical;
    gr_vulkan_settings settings;
    VkDevice handle;
    size_t alignment;     // that suits any kind of descriptor
    uint32_t allocations; // of memory, which are limited
} gr_vulkan_logical;

// `logical` starts zeroed, must not move, and is closed whether or not this succeeds.
bool gr_vulkan_open_logical(gr_vulkan_logical *logical, int number, gr_error *error);
void gr_vulkan_close_logical(gr_vulkan_logical *logical);

static inline gr_vulkan_logical *gr_vulkan_logical_of(gr_vulkan_device *device) {
    return (gr_vulkan_logical *)device;
}

static inline size_t gr_vulkan_round_up(size_t bytes, size_t multiple) {
    return (bytes + multiple - 1) / multiple * multiple;
}

// gr_vulkan_ok, for a call that creates an object.
static inline bool gr_vulkan_created(gr_vulkan_logical *logical, VkResult result,
                                     const char *action, gr_error *error) {
    logical->device.gpu.counts.objects += result == VK_SUCCESS;
    return gr_vulkan_ok(result, action, error);
}

// Calls a vkCreate function. After a failure Vulkan leaves `*made` undefined, so this clears it.
#define GR_VULKAN_CREATE(logical, function, info, made, action, error)                        \
    (gr_vulkan_created(logical, (logical)->vk->function((logical)->handle, info, NULL, made), \
                       action, error) ||                                                      \
     (*(made) = VK_NULL_HANDLE, false))
