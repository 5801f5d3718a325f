// Chooses a physical device, reads its limits, and opens it.
#include "device/logical.h"

#include "base/alloc.h"

#include <stdio.h>
#include <string.h>

static bool choose(gr_vulkan_logical *logical, int number, gr_error *error) {
    int count = 0;
    gr_vulkan_physical *all = gr_vulkan_list(&logical->instance, &count, error);
    if (!all)
        return false;
    bool exists = number >= 0 && number < count;
    if (exists)
        logical->physical = all[number];
    gr_free(all);
    if (!exists)
        return gr_fail(error, GR_DEVICE, "there is no vulkan:%d: the last device is vulkan:%d",
                       number, count - 1);

    const gr_vulkan_description *description = &logical->physical.description;
    return !description->lacks ||
           gr_fail(error, GR_UNSUPPORTED, "vulkan:%d (%s, %s) lacks %s; a newer driver may have it",
                   number, description->model, description->driver, description->lacks);
}

static uint64_t choose_budget(const gr_vulkan_physical *physical) {
    uint64_t budget = GR_GPU_SMALLEST_BUDGET;
    if (physical->description.kind != GR_VULKAN_DISCRETE)
        return budget;
    for (uint32_t i = 0; i < physical->memory.memoryHeapCount; i++) {
        VkMemoryHeap heap = physical->memory.memoryHeaps[i];
        uint64_t earned = (heap.size >> 30) * GR_GPU_BUDGET_PER_GIB;
        if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) && earned > budget)
            budget = earned;
    }
    return budget;
}

static void read_limits(gr_vulkan_logical *logical, int number) {
    const gr_vulkan_description *description = &logical->physical.description;
    const VkPhysicalDeviceLimits *limits = &logical->physical.limits;
    gr_vulkan_device *device = &logical->device;
    snprintf(device->gpu.name, sizeof device->gpu.name, "vulkan:%d", number);
    memcpy(device->gpu.model, description->model, sizeof device->gpu.model);
    memcpy(device->driver, description->driver, sizeof device->driver);
    device->gpu.emulated = description->kind == GR_VULKAN_CPU;
    device->gpu.batched = true;
    device->most_threads = limits->maxComputeWorkGroupInvocations;
    if (limits->maxComputeWorkGroupSize[0] < device->most_threads)
        device->most_threads = limits->maxComputeWorkGroupSize[0];
    device->shared_bytes = limits->maxComputeSharedMemorySize;
    device->subgroup_size = logical->physical.subgroup_size;
    device->shape_count = logical->physical.shape_count;
    memcpy(device->shapes, logical->physical.shapes, sizeof device->shapes);

    // These kinds share the host's memory.
    logical->settings.direct = description->kind == GR_VULKAN_INTEGRATED || device->gpu.emulated;
    logical->settings.longest_range = limits->maxStorageBufferRange;
    logical->settings.most_groups = limits->maxComputeWorkGroupCount[0];
    logical->settings.budget = choose_budget(&logical->physical);
    // Alignments are powers of two, so this is the largest of the three.
    logical->alignment =
        gr_vulkan_round_up(gr_vulkan_round_up(64, limits->minStorageBufferOffsetAlignment),
                           limits->minUniformBufferOffsetAlignment);
}

static bool create_device(gr_vulkan_logical *logical, gr_error *error) {
    float priority = 1;
    VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                     .queueFamilyIndex = logical->physical.queue_family,
                                     .queueCount = 1,
                                     .pQueuePriorities = &priority};
    const char *extensions[] = {VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME, GR_VULKAN_MATRIX_EXTENSION};
    VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                               .pNext = gr_vulkan_chain(&logical->physical.features),
                               .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queue,
                               .enabledExtensionCount =
                                   logical->physical.features.matrix.type ? 2 : 1,
                               .ppEnabledExtensionNames = extensions};
    VkDevice handle;
    if (!gr_vulkan_ok(logical->vk->CreateDevice(logical->physical.handle, &info, NULL, &handle),
                      "open the device", error))
        return false;
    if (!gr_vulkan_load_device(&logical->instance.vk, handle, error)) {
        logical->vk->DestroyDevice(handle, NULL);
        return false;
    }
    logical->handle = handle;
    return true;
}

bool gr_vulkan_open_logical(gr_vulkan_logical *logical, int number, gr_error *error) {
    logical->vk = &logical->instance.vk;
    if (!gr_vulkan_read_switch("GRADUS_VULKAN_VALIDATE", &logical->settings.validate, error) ||
        !gr_vulkan_create_instance(&logical->instance, logical->settings.validate, error) ||
        !choose(logical, number, error))
        return false;
    read_limits(logical, number);
    return gr_vulkan_override(&logical->settings, error) && create_device(logical, error);
}

void gr_vulkan_close_logical(gr_vulkan_logical *logical) {
    if (logical->handle)
        logical->vk->DestroyDevice(logical->handle, NULL);
    gr_vulkan_destroy_instance(&logical->instance);
}
