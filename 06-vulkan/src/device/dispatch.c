// Records a shader's run: its pipeline, its arrays, its arguments and its groups.
#include "device/dispatch.h"

#include "device/buffer.h"
#include "gpu/walk.h"

#include <string.h>

// Where a dispatch's arrays lie, in the forms that the shader and the hazard check need.
typedef struct located_arrays {
    gr_vulkan_placement placement;
    VkDescriptorBufferInfo descriptors[GR_GPU_ARRAYS + 1]; // by binding
    gr_vulkan_access accesses[GR_GPU_ARRAYS];
    int access_count;
    bool far;
} located_arrays;

static bool is_sound(const gr_gpu_work *work, gr_error *error) {
    const char *name = work->kernel->name;
    if (work->grid.groups[0] < 0 || work->grid.groups[0] > UINT32_MAX)
        return gr_fail(error, GR_UNSUPPORTED, "%s: cannot run %lld groups", name,
                       (long long)work->grid.groups[0]);
    if (work->group_cost <= 0)
        return gr_fail(error, GR_INVALID, "%s: its groups have no estimated cost", name);
    if (work->addressed_count > GR_VULKAN_MOST_ADDRESSED)
        return gr_fail(error, GR_INVALID, "%s: too many arrays", name);
    if (work->argument_bytes > GR_VULKAN_ARGUMENT_BYTES)
        return gr_fail(error, GR_INVALID, "%s: %zu bytes of arguments are more than %d", name,
                       work->argument_bytes, GR_VULKAN_ARGUMENT_BYTES);
    for (int slot = 0; slot < GR_GPU_ARRAYS; slot++) {
        const gr_gpu_span *array = &work->arrays[slot];
        if (array->buffer && array->bytes &&
            !gr_gpu_within(array->buffer, array->offset, array->bytes, error))
            return gr_error_prefix(error, "%s: array %d", name, slot);
    }
    return true;
}

// A descriptor covers no more than it must, so that validation sees what is really touched.
static located_arrays locate(const gr_vulkan_logical *logical, const gr_gpu_work *work) {
    located_arrays located = {.far = logical->settings.always_far};
    size_t alignment =
        gr_vulkan_round_up(16, logical->physical.limits.minStorageBufferOffsetAlignment);
    for (int slot = 0; slot < GR_GPU_ARRAYS; slot++) {
        const gr_gpu_span *array = &work->arrays[slot];
        if (!array->buffer || !array->bytes)
            continue;
        const gr_vulkan_buffer *buffer = gr_vulkan_buffer_of(array->buffer);
        const gr_vulkan_slab *slab = buffer->slab;
        size_t first = buffer->offset + array->offset, skipped = first % alignment;
        size_t start = first - skipped, range = skipped + array->bytes;

        located.placement.addresses[slot] = slab->address + first;
        located.placement.skipped[slot] = (uint32_t)skipped;
        located.descriptors[slot] = (VkDescriptorBufferInfo){slab->handle, start, range};
        located.accesses[located.access_count++] =
            (gr_vulkan_access){slab->handle, start, range, array->written};
        located.far |= range > logical->settings.longest_range;
    }
    return located;
}

bool gr_vulkan_is_far(const gr_vulkan_logical *logical, const gr_gpu_work *work) {
    return locate(logical, work).far;
}

// Notes all that the work touches, and puts a barrier before it if need be.
static void order(gr_vulkan_commands *commands, gr_vulkan_batch *batch, const gr_gpu_work *work,
                  const located_arrays *located) {
    gr_vulkan_access accesses[GR_GPU_ARRAYS + GR_VULKAN_MOST_ADDRESSED];
    memcpy(accesses, located->accesses, sizeof located->accesses);
    for (int slot = 0; slot < GR_GPU_ARRAYS; slot++)
        if (work->arrays[slot].buffer)
            gr_vulkan_buffer_of(work->arrays[slot].buffer)->last_batch = commands->begun;
    for (int i = 0; i < work->addressed_count; i++) {
        gr_gpu_span array = work->addressed[i];
        gr_vulkan_buffer *buffer = gr_vulkan_buffer_of(array.buffer);
        buffer->last_batch = commands->begun;
        accesses[located->access_count + i] = (gr_vulkan_access){
            buffer->slab->handle, buffer->offset + array.offset, array.bytes, array.written};
    }
    gr_vulkan_order(commands, batch, accesses, located->access_count + work->addressed_count);
}

static VkDescriptorBufferInfo take_scratch(const gr_vulkan_commands *commands,
                                           gr_vulkan_batch *batch, size_t bytes) {
    size_t range = gr_vulkan_round_up(bytes ? bytes : 1, 16);
    return (VkDescriptorBufferInfo){batch->arguments.slab->handle,
                                    gr_vulkan_take(commands, &batch->arguments, range), range};
}

static void push_descriptors(gr_vulkan_commands *commands, gr_vulkan_batch *batch,
                             VkPipelineLayout layout, const gr_gpu_work *work,
                             located_arrays located) {
    VkDescriptorBufferInfo *arguments = &located.descriptors[GR_VULKAN_ARGUMENTS_BINDING];
    *arguments = take_scratch(commands, batch, work->argument_bytes);
    if (work->argument_bytes)
        memcpy(batch->arguments.slab->mapped + arguments->offset, work->arguments,
               work->argument_bytes);

    VkWriteDescriptorSet writes[GR_GPU_ARRAYS + 1];
    uint32_t count = 0;
    for (uint32_t i = located.far ? GR_VULKAN_ARGUMENTS_BINDING : 0; i <= GR_GPU_ARRAYS; i++) {
        // Whatever a shader declares must be bound, even if this run will not touch it.
        if (!located.descriptors[i].buffer)
            located.descriptors[i] = take_scratch(commands, batch, 0);
        writes[count++] = (VkWriteDescriptorSet){
            .sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
            .dstBinding = i,
            .descriptorCount = 1,
            .descriptorType = i == GR_VULKAN_ARGUMENTS_BINDING ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER
                                                               : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
            .pBufferInfo = &located.descriptors[i]};
    }
    commands->logical->vk->CmdPushDescriptorSetKHR(batch->commands, VK_PIPELINE_BIND_POINT_COMPUTE,
                                                   layout, 0, count, writes);
}

bool gr_vulkan_dispatch(gr_vulkan_commands *commands, gr_vulkan_pipelines *pipelines,
                        const gr_gpu_work *work, gr_error *error) {
    gr_gpu_device *gpu = &commands->logical->device.gpu;
    const gr_vulkan_functions *vk = commands->logical->vk;
    if (!is_sound(work, error))
        return false;
    located_arrays located = locate(commands->logical, work);
    VkPipeline pipeline = gr_vulkan_pipeline_for(pipelines, work, located.far, error);
    if (!pipeline || gpu->rehearses)
        return pipeline != VK_NULL_HANDLE;

    int64_t most = gr_smaller(gr_vulkan_piece(commands, work->grid.groups[0], work->group_cost),
                              (int64_t)commands->logical->settings.most_groups);
    for (int64_t first = 0; first < work->grid.groups[0]; first += most) {
        int64_t groups = gr_smaller(work->grid.groups[0] - first, most);
        gr_vulkan_batch *batch = gr_vulkan_record(commands, groups * work->group_cost, 0, error);
        if (!batch)
            return false;
        located.placement.first_group = (uint32_t)first;

        order(commands, batch, work, &located);
        vk->CmdBindPipeline(batch->commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
        push_descriptors(commands, batch, pipelines->layout, work, located);
        vk->CmdPushConstants(batch->commands, pipelines->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                             sizeof located.placement, &located.placement);
        vk->CmdDispatch(batch->commands, (uint32_t)groups, 1, 1);
        gpu->counts.dispatches++;
        gr_vulkan_all_dispatches++;
    }
    return true;
}
