// Opens a device by building its parts in turn, and closes it.
#include "vulkan/device.h"

#include "base/alloc.h"
#include "vulkan/state.h"

#include <stdio.h>
#include <string.h>

static bool choose(gr_vulkan_state *state, int number, gr_error *error) {
    int count = 0;
    gr_vulkan_physical *all = gr_vulkan_list(&state->instance, &count, error);
    if (!all)
        return false;
    bool exists = number >= 0 && number < count;
    if (exists)
        state->physical = all[number];
    gr_free(all);
    if (!exists)
        return gr_fail(error, GR_DEVICE, "there is no vulkan:%d: the last device is vulkan:%d",
                       number, count - 1);

    const gr_vulkan_description *description = &state->physical.description;
    return !description->lacks ||
           gr_fail(error, GR_UNSUPPORTED, "vulkan:%d (%s, %s) lacks %s; a newer driver may have it",
                   number, description->model, description->driver, description->lacks);
}

static void read_limits(gr_vulkan_state *state, int number) {
    const gr_vulkan_description *description = &state->physical.description;
    const VkPhysicalDeviceLimits *limits = &state->physical.limits;
    gr_vulkan_device *device = &state->device;
    snprintf(device->name, sizeof device->name, "vulkan:%d", number);
    memcpy(device->model, description->model, sizeof device->model);
    memcpy(device->driver, description->driver, sizeof device->driver);
    device->emulated = description->kind == GR_VULKAN_CPU;
    device->most_threads = limits->maxComputeWorkGroupInvocations;
    if (limits->maxComputeWorkGroupSize[0] < device->most_threads)
        device->most_threads = limits->maxComputeWorkGroupSize[0];
    device->shared_bytes = limits->maxComputeSharedMemorySize;
    device->subgroup_size = state->physical.subgroup_size;
    device->shape_count = state->physical.shape_count;
    memcpy(device->shapes, state->physical.shapes, sizeof device->shapes);

    // These kinds share the host's memory.
    state->settings.direct = description->kind == GR_VULKAN_INTEGRATED || device->emulated;
    state->settings.longest_range = limits->maxStorageBufferRange;
    state->settings.most_groups = limits->maxComputeWorkGroupCount[0];
    // Alignments are powers of two, so this is the largest of the three.
    state->alignment =
        gr_vulkan_round_up(gr_vulkan_round_up(64, limits->minStorageBufferOffsetAlignment),
                           limits->minUniformBufferOffsetAlignment);
}

static bool create_device(gr_vulkan_state *state, gr_error *error) {
    float priority = 1;
    VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                     .queueFamilyIndex = state->physical.queue_family,
                                     .queueCount = 1,
                                     .pQueuePriorities = &priority};
    const char *extensions[] = {VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME, GR_VULKAN_MATRIX_EXTENSION};
    VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                               .pNext = gr_vulkan_chain(&state->physical.features),
                               .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queue,
                               .enabledExtensionCount =
                                   state->physical.features.matrix.type ? 2 : 1,
                               .ppEnabledExtensionNames = extensions};
    VkDevice handle;
    if (!gr_vulkan_ok(state->vk->CreateDevice(state->physical.handle, &info, NULL, &handle),
                      "open the device", error))
        return false;
    if (!gr_vulkan_load_device(&state->instance.vk, handle, error)) {
        state->vk->DestroyDevice(handle, NULL);
        return false;
    }
    state->handle = handle;
    return true;
}

static bool build(gr_vulkan_state *state, int number, gr_error *error) {
    state->vk = &state->instance.vk;
    if (!gr_vulkan_read_switch("GRADUS_VULKAN_VALIDATE", &state->settings.validate, error) ||
        !gr_vulkan_create_instance(&state->instance, state->settings.validate, error) ||
        !choose(state, number, error))
        return false;
    read_limits(state, number);
    gr_vulkan_open_buffers(state);
    return gr_vulkan_override(&state->settings, error) && create_device(state, error) &&
           gr_vulkan_open_commands(state, error) && gr_vulkan_open_pipelines(state, error) &&
           gr_vulkan_open_clock(state, error) && gr_vulkan_probe_loops(&state->device, error);
}

gr_vulkan_device *gr_vulkan_open(int number, gr_error *error) {
    gr_vulkan_state *state = gr_alloc(1, sizeof *state);
    if (!state) {
        gr_fail(error, GR_NO_MEMORY, "the host is out of memory");
        return NULL;
    }
    if (!build(state, number, error)) {
        gr_vulkan_close(&state->device);
        return NULL;
    }
    state->device.counts = (gr_vulkan_counts){0};
    return &state->device;
}

void gr_vulkan_close(gr_vulkan_device *device) {
    gr_vulkan_state *state = gr_vulkan_state_of(device);
    if (!state)
        return;
    if (state->handle) {
        gr_error ignored = {0}; // a device that has failed is closed like any other
        gr_vulkan_wait_for(state, state->commands.begun, &ignored);
        state->vk->DeviceWaitIdle(state->handle);
        gr_vulkan_close_buffers(state);
        gr_vulkan_close_commands(state);
        gr_vulkan_close_pipelines(state);
        state->vk->DestroyQueryPool(state->handle, state->timestamps, NULL);
        state->vk->DestroyDevice(state->handle, NULL);
    }
    gr_vulkan_destroy_instance(&state->instance);
    gr_free(state);
}
