// Chooses a type of memory, allocates it, and lays a buffer over it.
#include "device/slab.h"

#include "base/alloc.h"

enum {
    LOCAL = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
    MAPPABLE = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
    CACHED = VK_MEMORY_PROPERTY_HOST_CACHED_BIT,
    // Any other kind, such as protected memory or AMD's device-coherent, needs a feature.
    ORDINARY = LOCAL | MAPPABLE | CACHED,
};

// What each place asks for, best first. Every device offers the last.
static const VkMemoryPropertyFlags wishes[][3] = {
    [GR_VULKAN_ON_DEVICE] = {LOCAL},
    [GR_VULKAN_SHARED] = {LOCAL | MAPPABLE | CACHED, LOCAL | MAPPABLE, MAPPABLE},
    [GR_VULKAN_ON_HOST] = {MAPPABLE | CACHED, MAPPABLE},
};

// Types are listed with the plainest first, so the first that fits is the one to take.
static int find_type(const VkPhysicalDeviceMemoryProperties *memory, VkMemoryPropertyFlags wish,
                     const VkMemoryRequirements *needs) {
    for (uint32_t i = 0; i < memory->memoryTypeCount; i++) {
        const VkMemoryType *type = &memory->memoryTypes[i];
        if ((needs->memoryTypeBits >> i & 1) && (type->propertyFlags & wish) == wish &&
            !(type->propertyFlags & ~(VkMemoryPropertyFlags)ORDINARY) &&
            needs->size <= memory->memoryHeaps[type->heapIndex].size)
            return (int)i;
    }
    return -1;
}

static VkResult allocate(gr_vulkan_logical *logical, gr_vulkan_slab *slab) {
    VkMemoryRequirements needs;
    logical->vk->GetBufferMemoryRequirements(logical->handle, slab->handle, &needs);
    VkMemoryAllocateFlagsInfo flags = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                       .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkResult result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
    for (int i = 0; i < 3 && wishes[slab->place][i] && result == VK_ERROR_OUT_OF_DEVICE_MEMORY;
         i++) {
        int type = find_type(&logical->physical.memory, wishes[slab->place][i], &needs);
        if (type < 0)
            continue;
        VkMemoryAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                     .pNext = &flags,
                                     .allocationSize = needs.size,
                                     .memoryTypeIndex = (uint32_t)type};
        VkDeviceMemory memory;
        result = logical->vk->AllocateMemory(logical->handle, &info, NULL, &memory);
        if (result == VK_SUCCESS) {
            slab->memory = memory;
            slab->cached = logical->physical.memory.memoryTypes[type].propertyFlags & CACHED;
        }
    }
    return result;
}

static bool build(gr_vulkan_logical *logical, gr_vulkan_slab *slab, gr_error *error) {
    const gr_vulkan_functions *vk = logical->vk;
    if (logical->allocations > logical->physical.limits.maxMemoryAllocationCount)
        return gr_vulkan_ok(VK_ERROR_TOO_MANY_OBJECTS, "allocate memory", error);

    VkBufferCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .size = slab->bytes,
        .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
                 VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                 VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
    if (!GR_VULKAN_CREATE(logical, CreateBuffer, &info, &slab->handle, "create a buffer", error) ||
        !gr_vulkan_created(logical, allocate(logical, slab), "allocate memory", error) ||
        !gr_vulkan_ok(vk->BindBufferMemory(logical->handle, slab->handle, slab->memory, 0),
                      "bind memory", error))
        return false;

    VkBufferDeviceAddressInfo which = {.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                       .buffer = slab->handle};
    slab->address = vk->GetBufferDeviceAddress(logical->handle, &which);
    if (slab->place == GR_VULKAN_ON_DEVICE)
        return true;
    void *mapped = NULL;
    VkResult result = vk->MapMemory(logical->handle, slab->memory, 0, VK_WHOLE_SIZE, 0, &mapped);
    slab->mapped = mapped;
    return gr_vulkan_ok(result, "map memory", error);
}

gr_vulkan_slab *gr_vulkan_create_slab(gr_vulkan_logical *logical, gr_vulkan_place place,
                                      size_t bytes, gr_error *error) {
    gr_vulkan_slab *slab = gr_alloc(1, sizeof *slab);
    if (!slab) {
        gr_fail(error, GR_NO_MEMORY, "the host is out of memory");
        return NULL;
    }
    slab->place = place;
    slab->bytes = bytes;
    logical->allocations++;
    if (build(logical, slab, error))
        return slab;
    gr_vulkan_destroy_slab(logical, slab);
    return NULL;
}

void gr_vulkan_destroy_slab(gr_vulkan_logical *logical, gr_vulkan_slab *slab) {
    if (!slab)
        return;
    logical->vk->DestroyBuffer(logical->handle, slab->handle, NULL);
    logical->vk->FreeMemory(logical->handle, slab->memory, NULL);
    logical->allocations--;
    gr_free(slab);
}
