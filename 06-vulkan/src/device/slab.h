// A slab is one allocation of Vulkan memory with one VkBuffer over all of it. A device may allow as
// few as 4,096 allocations, and each is slow, so the program's buffers are cut from slabs.
#pragma once

#include "device/logical.h"

typedef enum gr_vulkan_place {
    GR_VULKAN_ON_DEVICE, // the fastest for shaders, and not mapped
    GR_VULKAN_SHARED,    // mapped, and on the device if it has such memory
    GR_VULKAN_ON_HOST,   // mapped, and the fastest for the host to read
} gr_vulkan_place;

typedef struct gr_vulkan_slab {
    VkDeviceMemory memory;
    VkBuffer handle;
    VkDeviceAddress address;
    unsigned char *mapped;
    bool cached; // by the host, whose reads of any other mapped memory are very slow
    size_t bytes;
    gr_vulkan_place place;

    struct gr_vulkan_buffer *buffers; // those cut from it, in order of offset
    uint64_t last_batch;              // to use a buffer that has since gone
    struct gr_vulkan_slab *next;
} gr_vulkan_slab;

gr_vulkan_slab *gr_vulkan_create_slab(gr_vulkan_logical *logical, gr_vulkan_place place,
                                      size_t bytes, gr_error *error);
void gr_vulkan_destroy_slab(gr_vulkan_logical *logical, gr_vulkan_slab *slab); // NULL is fine
