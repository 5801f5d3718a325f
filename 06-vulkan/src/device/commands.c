// Begins, submits and waits for batches of commands, and records the barriers within them.
#include "device/commands.h"

#include "backend/instruction.h"

_Atomic uint64_t gr_vulkan_all_dispatches, gr_vulkan_all_barriers;

static const VkPipelineStageFlags2 device_stages =
    VK_PIPELINE_STAGE_2_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_2_ALL_TRANSFER_BIT;

static gr_vulkan_batch *batch_of(gr_vulkan_commands *commands, uint64_t number) {
    return &commands->batches[number % 2];
}

// Each may take its arguments, and a stand-in for every array that it does not use.
gr_vulkan_slab *gr_vulkan_argument_slab(gr_vulkan_commands *commands, int64_t count,
                                        gr_error *error) {
    size_t each = gr_vulkan_round_up(GR_VULKAN_ARGUMENT_BYTES, commands->logical->alignment) +
                  GR_GPU_ARRAYS * commands->logical->alignment;
    return gr_vulkan_create_slab(commands->logical, GR_VULKAN_SHARED, (size_t)count * each, error);
}

static bool open_batch(gr_vulkan_commands *commands, gr_vulkan_batch *batch, gr_error *error) {
    const gr_vulkan_functions *vk = commands->logical->vk;
    VkCommandBufferAllocateInfo buffer = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                          .commandPool = commands->pool,
                                          .commandBufferCount = 1};
    VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    if (!gr_vulkan_created(
            commands->logical,
            vk->AllocateCommandBuffers(commands->logical->handle, &buffer, &batch->commands),
            "create a command buffer", error) ||
        !GR_VULKAN_CREATE(commands->logical, CreateFence, &fence, &batch->done, "create a fence",
                          error))
        return false;

    batch->arguments.slab = gr_vulkan_argument_slab(commands, GR_VULKAN_BATCH_COMMANDS, error);
    batch->staging.slab =
        gr_vulkan_create_slab(commands->logical, GR_VULKAN_ON_HOST, GR_VULKAN_STAGING_BYTES, error);
    return batch->arguments.slab && batch->staging.slab;
}

bool gr_vulkan_open_commands(gr_vulkan_commands *commands, gr_error *error) {
    commands->logical->vk->GetDeviceQueue(
        commands->logical->handle, commands->logical->physical.queue_family, 0, &commands->queue);
    VkCommandPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                    .queueFamilyIndex = commands->logical->physical.queue_family};
    return GR_VULKAN_CREATE(commands->logical, CreateCommandPool, &info, &commands->pool,
                            "create a command pool", error) &&
           open_batch(commands, &commands->batches[0], error) &&
           open_batch(commands, &commands->batches[1], error);
}

void gr_vulkan_close_commands(gr_vulkan_commands *commands) {
    commands->logical->vk->DestroyCommandPool(commands->logical->handle, commands->pool, NULL);
    for (int i = 0; i < 2; i++) {
        gr_vulkan_batch *batch = &commands->batches[i];
        commands->logical->vk->DestroyFence(commands->logical->handle, batch->done, NULL);
        gr_vulkan_destroy_slab(commands->logical, batch->arguments.slab);
        gr_vulkan_destroy_slab(commands->logical, batch->staging.slab);
    }
}

// What follows in these stages waits for all that came before, and sees what it wrote.
static void record_barrier(gr_vulkan_commands *commands, gr_vulkan_batch *batch,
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
    commands->logical->vk->CmdPipelineBarrier2(batch->commands, &dependency);
}

void gr_vulkan_order(gr_vulkan_commands *commands, gr_vulkan_batch *batch,
                     const gr_vulkan_access *accesses, int count) {
    if (gr_vulkan_needs_barrier(&commands->hazards, accesses, count) &&
        !commands->logical->settings.omit_barriers) {
        record_barrier(commands, batch, device_stages);
        commands->logical->device.gpu.counts.barriers++;
        gr_vulkan_all_barriers++;
    }
}

void gr_vulkan_barrier(gr_vulkan_commands *commands, gr_vulkan_batch *batch) {
    record_barrier(commands, batch, device_stages | VK_PIPELINE_STAGE_2_HOST_BIT);
    commands->hazards.count = 0;
}

// After a failure here, nobody knows which work has run. So the device keeps it for good.
static bool survives(gr_vulkan_commands *commands, VkResult result, const char *action,
                     gr_error *error) {
    gr_vulkan_ok(result, action, &commands->logical->device.gpu.failure);
    return gr_gpu_alive(&commands->logical->device.gpu, error);
}

static bool submit(gr_vulkan_commands *commands, gr_error *error) {
    gr_vulkan_batch *batch = batch_of(commands, commands->begun);
    gr_vulkan_barrier(commands, batch); // for the host, and for the next batch
    if (!survives(commands, commands->logical->vk->EndCommandBuffer(batch->commands), "record work",
                  error))
        return false;

    VkCommandBufferSubmitInfo buffer = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO,
                                        .commandBuffer = batch->commands};
    VkSubmitInfo2 info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO_2,
                          .commandBufferInfoCount = 1,
                          .pCommandBufferInfos = &buffer};
    commands->submitted = commands->begun;
    gr_gpu_counts *counts = &commands->logical->device.gpu.counts;
    counts->submissions++;
    counts->cost += batch->cost;
    if (batch->cost > counts->largest_cost)
        counts->largest_cost = batch->cost;
    return survives(commands,
                    commands->logical->vk->QueueSubmit2(commands->queue, 1, &info, batch->done),
                    "submit work", error);
}

bool gr_vulkan_wait_for(gr_vulkan_commands *commands, uint64_t number, gr_error *error) {
    const gr_vulkan_functions *vk = commands->logical->vk;
    if (!gr_gpu_alive(&commands->logical->device.gpu, error) ||
        (number > commands->submitted && !submit(commands, error)))
        return false;
    for (; commands->finished < number; commands->finished++) {
        const VkFence *done = &batch_of(commands, commands->finished + 1)->done;
        if (!survives(commands,
                      vk->WaitForFences(commands->logical->handle, 1, done, VK_TRUE, UINT64_MAX),
                      "finish work", error) ||
            !survives(commands, vk->ResetFences(commands->logical->handle, 1, done),
                      "reset a fence", error))
            return false;
    }
    return true;
}

static bool begin(gr_vulkan_commands *commands, gr_error *error) {
    // The new batch takes the place of the last but one.
    if (commands->begun > 1 && !gr_vulkan_wait_for(commands, commands->begun - 1, error))
        return false;
    gr_vulkan_batch *batch = batch_of(commands, ++commands->begun);
    batch->arguments.used = batch->staging.used = 0;
    batch->command_count = 0;
    batch->cost = 0;
    VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                     .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    return survives(commands, commands->logical->vk->BeginCommandBuffer(batch->commands, &info),
                    "record work", error);
}

bool gr_vulkan_affords(const gr_vulkan_commands *commands, const gr_vulkan_batch *batch,
                       int64_t cost) {
    return batch->cost == 0 || batch->cost + cost <= (int64_t)commands->logical->settings.budget;
}

// The pieces are of equal size, so that no small last one leaves the device idle.
int64_t gr_vulkan_piece(const gr_vulkan_commands *commands, int64_t count, int64_t cost) {
    int64_t most = (int64_t)commands->logical->settings.budget / cost;
    return most && count ? gr_divide_up(count, gr_divide_up(count, most)) : 1;
}

gr_vulkan_batch *gr_vulkan_record(gr_vulkan_commands *commands, int64_t cost, size_t staged_bytes,
                                  gr_error *error) {
    if (!gr_gpu_alive(&commands->logical->device.gpu, error))
        return NULL;
    if (commands->divert)
        return commands->divert(commands->recording, cost, error);
    gr_vulkan_batch *batch = batch_of(commands, commands->begun);
    bool full = batch->command_count == GR_VULKAN_BATCH_COMMANDS ||
                batch->staging.used + staged_bytes > GR_VULKAN_STAGING_BYTES ||
                !gr_vulkan_affords(commands, batch, cost);
    if (commands->begun > commands->submitted && full && !submit(commands, error))
        return NULL;
    if (commands->begun == commands->submitted && !begin(commands, error))
        return NULL;
    batch = batch_of(commands, commands->begun);
    batch->command_count++;
    batch->cost += cost;
    return batch;
}

size_t gr_vulkan_take(const gr_vulkan_commands *commands, gr_vulkan_scratch *scratch,
                      size_t bytes) {
    size_t offset = scratch->used;
    scratch->used += gr_vulkan_round_up(bytes, commands->logical->alignment);
    return offset;
}

bool gr_vulkan_wait_for_all(gr_vulkan_commands *commands, gr_error *error) {
    return gr_vulkan_wait_for(commands, commands->begun, error) &&
           gr_vulkan_check_validation(&commands->logical->instance, error);
}
