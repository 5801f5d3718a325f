// Commands with no barrier between them may run at the same time, in any order. That is a hazard
// if they touch the same bytes and one of them writes.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <vulkan/vulkan_core.h>

typedef struct gr_vulkan_access {
    VkBuffer buffer;
    uint64_t offset, bytes;
    bool written;
} gr_vulkan_access;

enum { GR_VULKAN_REMEMBERED = 512 };

// What has been touched since the last barrier.
typedef struct gr_vulkan_hazards {
    gr_vulkan_access earlier[GR_VULKAN_REMEMBERED];
    int count;
} gr_vulkan_hazards;

// Takes note of one command's accesses, and says whether a barrier must come before it.
bool gr_vulkan_needs_barrier(gr_vulkan_hazards *hazards, const gr_vulkan_access *accesses,
                             int count);
