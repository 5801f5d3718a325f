// All that lies behind a gr_vulkan_device. Only this folder and its tests include this.
#pragma once

#include "vulkan/buffer.h"
#include "vulkan/commands.h"
#include "vulkan/physical.h"
#include "vulkan/pipelines.h"
#include "vulkan/settings.h"

struct gr_vulkan_state {
    gr_vulkan_device device;

    gr_vulkan_instance instance;
    const gr_vulkan_functions *vk; // the instance's
    gr_vulkan_physical physical;
    gr_vulkan_settings settings;
    VkDevice handle;
    gr_error failure; // one that there is no coming back from

    gr_pool pool;
    gr_vulkan_slab *slabs; // those that the pool's buffers are cut from
    uint32_t slab_count;   // the batches' too
    size_t alignment;      // that suits any kind of descriptor

    gr_vulkan_commands commands;
    gr_vulkan_pipelines pipelines;
    VkQueryPool timestamps;
    bool clock_runs;
};

static inline gr_vulkan_state *gr_vulkan_state_of(gr_vulkan_device *device) {
    return (gr_vulkan_state *)device;
}

static inline size_t gr_vulkan_round_up(size_t bytes, size_t multiple) {
    return (bytes + multiple - 1) / multiple * multiple;
}

static inline bool gr_vulkan_alive(const gr_vulkan_state *state, gr_error *error) {
    return state->failure.status == GR_OK ||
           gr_fail(error, GR_DEVICE, "%s: %s", state->device.name, state->failure.message);
}

// gr_vulkan_ok, for a call that creates an object.
static inline bool gr_vulkan_created(gr_vulkan_state *state, VkResult result, const char *action,
                                     gr_error *error) {
    state->device.counts.objects += result == VK_SUCCESS;
    return gr_vulkan_ok(result, action, error);
}

// Calls a vkCreate function. After a failure Vulkan leaves `*made` undefined, so this clears it.
#define GR_VULKAN_CREATE(state, function, info, made, action, error)                            \
    (gr_vulkan_created(state, (state)->vk->function((state)->handle, info, NULL, made), action, \
                       error) ||                                                                \
     (*(made) = VK_NULL_HANDLE, false))

bool gr_vulkan_open_clock(gr_vulkan_state *state, gr_error *error);
bool gr_vulkan_probe_loops(gr_vulkan_device *device, gr_error *error); // sets most_iterations
