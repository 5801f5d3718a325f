// A recording is a secondary command buffer, which a batch runs as one of its commands.
#include "vulkan/vulkan_recording.h"

#include "base/alloc.h"
#include "vulkan/state.h"

struct gr_vulkan_recording {
    gr_vulkan_batch batch;
    gr_pool scratch;
};

static bool begin(gr_vulkan_state *state, gr_vulkan_batch *batch, int64_t count, gr_error *error) {
    VkCommandBufferAllocateInfo buffer = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                          .commandPool = state->commands.pool,
                                          .level = VK_COMMAND_BUFFER_LEVEL_SECONDARY,
                                          .commandBufferCount = 1};
    VkCommandBufferInheritanceInfo nothing = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO};
    // It may be run again before the last run has finished.
    VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                     .flags = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT,
                                     .pInheritanceInfo = &nothing};
    batch->arguments.slab = gr_vulkan_argument_slab(state, count ? count : 1, error);
    return batch->arguments.slab &&
           gr_vulkan_created(
               state, state->vk->AllocateCommandBuffers(state->handle, &buffer, &batch->commands),
               "create a command buffer", error) &&
           gr_vulkan_ok(state->vk->BeginCommandBuffer(batch->commands, &info), "record work",
                        error);
}

gr_vulkan_recording *gr_vulkan_record_for_replay(gr_vulkan_device *device, int64_t count,
                                                 bool (*work)(void *, gr_error *), void *context,
                                                 gr_error *error) {
    gr_vulkan_state *state = gr_vulkan_state_of(device);
    gr_vulkan_recording *recording = gr_alloc(1, sizeof *recording);
    if (!recording) {
        gr_fail(error, GR_NO_MEMORY, "the host is out of memory");
        return NULL;
    }
    gr_vulkan_batch *batch = &recording->batch;
    gr_pool_start_own(&recording->scratch, &state->pool);
    // With nothing under way, the list of hazards is free for the recording's own. A barrier at
    // either end makes it safe beside any other work.
    bool done = gr_vulkan_synchronize(device, error) && begin(state, batch, count, error);
    if (done) {
        gr_vulkan_barrier(state, batch);
        state->commands.recording = batch;
        gr_pool_swap(&state->pool, &recording->scratch);
        done = work(context, error);
        gr_pool_swap(&state->pool, &recording->scratch);
        state->commands.recording = NULL;
        gr_vulkan_barrier(state, batch);
        done = gr_vulkan_ok(state->vk->EndCommandBuffer(batch->commands), "record work", error) &&
               done;
    }
    if (done)
        return recording;
    gr_vulkan_forget(device, recording);
    return NULL;
}

bool gr_vulkan_replay(gr_vulkan_device *device, const gr_vulkan_recording *recording,
                      gr_error *error) {
    gr_vulkan_state *state = gr_vulkan_state_of(device);
    gr_vulkan_batch *batch = gr_vulkan_record(state, 0, error);
    if (!batch)
        return false;
    state->vk->CmdExecuteCommands(batch->commands, 1, &recording->batch.commands);
    state->commands.hazards.count = 0;
    state->commands.last_replay = state->commands.begun;
    device->counts.dispatches++;
    return true;
}

void gr_vulkan_forget(gr_vulkan_device *device, gr_vulkan_recording *recording) {
    gr_vulkan_state *state = gr_vulkan_state_of(device);
    gr_vulkan_wait_for(state, state->commands.last_replay, &(gr_error){0});
    state->vk->FreeCommandBuffers(state->handle, state->commands.pool, 1,
                                  &recording->batch.commands);
    gr_vulkan_destroy_slab(state, recording->batch.arguments.slab);
    recording->scratch.pinned = false;
    gr_pool_trim(&recording->scratch);
    gr_free(recording);
}
