// A recording is a list of secondary command buffers, each within the budget of one submission. A
// batch runs such a part as one of its commands.
#include "device/recording.h"

#include "base/alloc.h"

typedef struct part {
    VkCommandBuffer commands;
    int64_t cost;
} part;

struct gr_vulkan_recording {
    gr_vulkan_commands *commands;
    gr_vulkan_batch batch; // the last part, and the arguments of all
    part *parts;
    size_t part_count, part_capacity;
};

// A barrier at either end makes a part safe beside any other work.
static bool begin_part(gr_vulkan_commands *commands, gr_vulkan_recording *recording,
                       gr_error *error) {
    part *parts = gr_grow(recording->parts, &recording->part_capacity, recording->part_count + 1,
                          sizeof *parts);
    if (!parts)
        return gr_fail(error, GR_NO_MEMORY, "the host is out of memory");
    recording->parts = parts;

    gr_vulkan_batch *batch = &recording->batch;
    VkCommandBufferAllocateInfo buffer = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                          .commandPool = commands->pool,
                                          .level = VK_COMMAND_BUFFER_LEVEL_SECONDARY,
                                          .commandBufferCount = 1};
    if (!gr_vulkan_created(commands->logical,
                           commands->logical->vk->AllocateCommandBuffers(commands->logical->handle,
                                                                         &buffer, &batch->commands),
                           "create a command buffer", error))
        return false;
    parts[recording->part_count++] = (part){batch->commands, 0};
    batch->cost = 0;

    VkCommandBufferInheritanceInfo nothing = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO};
    // It may be run again before the last run has finished.
    VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                     .flags = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT,
                                     .pInheritanceInfo = &nothing};
    if (!gr_vulkan_ok(commands->logical->vk->BeginCommandBuffer(batch->commands, &info),
                      "record work", error))
        return false;
    gr_vulkan_barrier(commands, batch);
    return true;
}

static bool end_part(gr_vulkan_commands *commands, gr_vulkan_recording *recording,
                     gr_error *error) {
    gr_vulkan_batch *batch = &recording->batch;
    recording->parts[recording->part_count - 1].cost = batch->cost;
    gr_vulkan_barrier(commands, batch);
    return gr_vulkan_ok(commands->logical->vk->EndCommandBuffer(batch->commands), "record work",
                        error);
}

static gr_vulkan_batch *extend(void *context, int64_t cost, gr_error *error) {
    gr_vulkan_recording *recording = context;
    gr_vulkan_commands *commands = recording->commands;
    if (!gr_vulkan_affords(commands, &recording->batch, cost) &&
        !(end_part(commands, recording, error) && begin_part(commands, recording, error)))
        return NULL;
    recording->batch.cost += cost;
    return &recording->batch;
}

gr_vulkan_recording *gr_vulkan_record_for_replay(gr_vulkan_commands *commands, int64_t count,
                                                 gr_gpu_task *task, void *context,
                                                 gr_error *error) {
    gr_vulkan_recording *recording = gr_alloc(1, sizeof *recording);
    if (!recording) {
        gr_fail(error, GR_NO_MEMORY, "the host is out of memory");
        return NULL;
    }
    recording->commands = commands;
    recording->batch.arguments.slab = gr_vulkan_argument_slab(commands, count ? count : 1, error);
    // With nothing under way, the list of hazards is free for the recording's own.
    bool done = recording->batch.arguments.slab && gr_vulkan_wait_for_all(commands, error) &&
                begin_part(commands, recording, error);
    if (done) {
        commands->divert = extend;
        commands->recording = recording;
        done = task(context, error) && end_part(commands, recording, error);
        commands->divert = NULL;
    }
    if (done)
        return recording;
    gr_vulkan_forget(commands, recording);
    return NULL;
}

bool gr_vulkan_replay(gr_vulkan_commands *commands, const gr_vulkan_recording *recording,
                      gr_error *error) {
    for (size_t i = 0; i < recording->part_count; i++) {
        gr_vulkan_batch *batch = gr_vulkan_record(commands, recording->parts[i].cost, 0, error);
        if (!batch)
            return false;
        commands->logical->vk->CmdExecuteCommands(batch->commands, 1,
                                                  &recording->parts[i].commands);
        commands->hazards.count = 0;
        commands->last_replay = commands->begun;
    }
    commands->logical->device.gpu.counts.dispatches++;
    return true;
}

void gr_vulkan_forget(gr_vulkan_commands *commands, gr_vulkan_recording *recording) {
    gr_vulkan_wait_for(commands, commands->last_replay, &(gr_error){0});
    for (size_t i = 0; i < recording->part_count; i++)
        commands->logical->vk->FreeCommandBuffers(commands->logical->handle, commands->pool, 1,
                                                  &recording->parts[i].commands);
    gr_free(recording->parts);
    gr_vulkan_destroy_slab(commands->logical, recording->batch.arguments.slab);
    gr_free(recording);
}
