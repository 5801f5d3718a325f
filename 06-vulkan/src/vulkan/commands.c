// Begins, submits and waits for batches of commands, and records the barriers within them.
#include "vulkan/commands.h"

#include "vulkan/state.h"

_Atomic uint64_t gr_vulkan_all_dispatches, gr_vulkan_all_barriers;

static const VkPipelineStageFlags2 device_stages =
    VK_PIPELINE_STAGE_2_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_2_ALL_TRANSFER_BIT;

static gr_vulkan_batch *batch_of(gr_vulkan_state *state, uint64_t number) {
    return &state->commands.batches[number % 2];
}

// Each may take its arguments, and a stand-in for every array that it does not use.
gr_vulkan_slab *gr_vulkan_argument_slab(gr_vulkan_state *state, int64_t count, gr_error *error) {
    size_t each = gr_vulkan_round_up(GR_VULKAN_ARGUMENT_BYTES, state->alignment) +
                  GR_VULKAN_ARRAYS * state->alignment;
    return gr_vulkan_create_slab(state, GR_VULKAN_SHARED, (size_t)count * each, error);
}

static bool open_batch(gr_vulkan_state *state, gr_vulkan_batch *batch, gr_error *error) {
    const gr_vulkan_functions *vk = state->vk;
    VkCommandBufferAllocateInfo buffer = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                          .commandPool = state->commands.pool,
                                          .commandBufferCount = 1};
    VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    if (!gr_vulkan_created(state,
                           vk->AllocateCommandBuffers(state->handle, &buffer, &batch->commands),
                           "create a command buffer", error) ||
        !GR_VULKAN_CREATE(state, CreateFence, &fence, &batch->done, "create a fence", error))
        return false;

    batch->arguments.slab = gr_vulkan_argument_slab(state, GR_VULKAN_BATCH_COMMANDS, error);
    batch->staging.slab =
        gr_vulkan_create_slab(state, GR_VULKAN_ON_HOST, GR_VULKAN_STAGING_BYTES, error);
    return batch->arguments.slab && batch->staging.slab;
}

bool gr_vulkan_open_commands(gr_vulkan_state *state, gr_error *error) {
    gr_vulkan_commands *commands = &state->commands;
    state->vk->GetDeviceQueue(state->handle, state->physical.queue_family, 0, &commands->queue);
    VkCommandPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                    .queueFamilyIndex = state->physical.queue_family};
    return GR_VULKAN_CREATE(state, CreateCommandPool, &info, &commands->pool,
                            "create a command pool", error) &&
           open_batch(state, &commands->batches[0], error) &&
           open_batch(state, &commands->batches[1], error);
}

void gr_vulkan_close_commands(gr_vulkan_state *state) {
    state->vk->DestroyCommandPool(state->handle, state->commands.pool, NULL);
    for (int i = 0; i < 2; i++) {
        gr_vulkan_batch *batch = &state->commands.batches[i];
        state->vk->DestroyFence(state->handle, batch->done, NULL);
        gr_vulkan_destroy_slab(state, batch->arguments.slab);
        gr_vulkan_destroy_slab(state, batch->staging.slab);
    }
}

// What follows in these stages waits for all that came before, and sees what it wrote.
static void record_barrier(gr_vulkan_state *state, gr_vulkan_batch *batch,
                           VkPipelineStageFlags2 waiting_stages) {
    VkMemoryBarrier2 barrier = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER_2,
        .srcStageMask = device_stages,
        .srcAccessMask = VK_ACCESS_2_MEMORY_WRITE_BIT,
        .dstStageMask = waiting_stages,
        .dstAccessMask = VK_ACCESS_2_MEMORY_READ_BIT | VK_ACCESS_2_MEMORY_WRITE_BIT,
    };
    VkDependencyInfo dependency = {.sType = VK_STRUCTURE_TYPE_DEPENDENCY_INFO,
                                   .memoryBarrierCount = 1,
                                   .pMemoryBarriers = &barrier};
    state->vk->CmdPipelineBarrier2(batch->commands, &dependency);
}

void gr_vulkan_order(gr_vulkan_state *state, gr_vulkan_batch *batch,
                     const gr_vulkan_access *accesses, int count) {
    if (gr_vulkan_needs_barrier(&state->commands.hazards, accesses, count) &&
        !state->settings.omit_barriers) {
        record_barrier(state, batch, device_stages);
        state->device.counts.barriers++;
        gr_vulkan_all_barriers++;
    }
}

void gr_vulkan_barrier(gr_vulkan_state *state, gr_vulkan_batch *batch) {
    record_barrier(state, batch, device_stages | VK_PIPELINE_STAGE_2_HOST_BIT);
    state->commands.hazards.count = 0;
}

// After a failure here, nobody knows which work has run. So the device keeps it for good.
static bool survives(gr_vulkan_state *state, VkResult result, const char *action, gr_error *error) {
    gr_vulkan_ok(result, action, &state->failure);
    return gr_vulkan_alive(state, error);
}

static bool submit(gr_vulkan_state *state, gr_error *error) {
    gr_vulkan_commands *commands = &state->commands;
    gr_vulkan_batch *batch = batch_of(state, commands->begun);
    gr_vulkan_barrier(state, batch); // for the host, and for the next batch
    if (!survives(state, state->vk->EndCommandBuffer(batch->commands), "record work", error))
        return false;

    VkCommandBufferSubmitInfo buffer = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO,
                                        .commandBuffer = batch->commands};
    VkSubmitInfo2 info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO_2,
                          .commandBufferInfoCount = 1,
                          .pCommandBufferInfos = &buffer};
    commands->submitted = commands->begun;
    state->device.counts.submissions++;
    return survives(state, state->vk->QueueSubmit2(commands->queue, 1, &info, batch->done),
                    "submit work", error);
}

bool gr_vulkan_wait_for(gr_vulkan_state *state, uint64_t number, gr_error *error) {
    const gr_vulkan_functions *vk = state->vk;
    gr_vulkan_commands *commands = &state->commands;
    if (!gr_vulkan_alive(state, error) || (number > commands->submitted && !submit(state, error)))
        return false;
    for (; commands->finished < number; commands->finished++) {
        const VkFence *done = &batch_of(state, commands->finished + 1)->done;
        if (!survives(state, vk->WaitForFences(state->handle, 1, done, VK_TRUE, UINT64_MAX),
                      "finish work", error) ||
            !survives(state, vk->ResetFences(state->handle, 1, done), "reset a fence", error))
            return false;
    }
    return true;
}

static bool begin(gr_vulkan_state *state, gr_error *error) {
    gr_vulkan_commands *commands = &state->commands;
    // The new batch takes the place of the last but one.
    if (commands->begun > 1 && !gr_vulkan_wait_for(state, commands->begun - 1, error))
        return false;
    gr_vulkan_batch *batch = batch_of(state, ++commands->begun);
    batch->arguments.used = batch->staging.used = 0;
    batch->command_count = 0;
    VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                     .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    return survives(state, state->vk->BeginCommandBuffer(batch->commands, &info), "record work",
                    error);
}

gr_vulkan_batch *gr_vulkan_record(gr_vulkan_state *state, size_t staged_bytes, gr_error *error) {
    gr_vulkan_commands *commands = &state->commands;
    if (!gr_vulkan_alive(state, error))
        return NULL;
    if (commands->recording)
        return commands->recording;
    gr_vulkan_batch *batch = batch_of(state, commands->begun);
    bool full = batch->command_count == GR_VULKAN_BATCH_COMMANDS ||
                batch->staging.used + staged_bytes > GR_VULKAN_STAGING_BYTES;
    if (commands->begun > commands->submitted && full && !submit(state, error))
        return NULL;
    if (commands->begun == commands->submitted && !begin(state, error))
        return NULL;
    batch = batch_of(state, commands->begun);
    batch->command_count++;
    return batch;
}

size_t gr_vulkan_take(const gr_vulkan_state *state, gr_vulkan_scratch *scratch, size_t bytes) {
    size_t offset = scratch->used;
    scratch->used += gr_vulkan_round_up(bytes, state->alignment);
    return offset;
}

bool gr_vulkan_synchronize(gr_vulkan_device *device, gr_error *error) {
    gr_vulkan_state *state = gr_vulkan_state_of(device);
    return gr_vulkan_wait_for(state, state->commands.begun, error) &&
           gr_vulkan_check_validation(&state->instance, error);
}
