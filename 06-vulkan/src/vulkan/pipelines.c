// Compiles pipelines, and keeps them in a hash table.
#include "vulkan/pipelines.h"

#include "base/alloc.h"
#include "vulkan/state.h"

#include <string.h>

typedef struct gr_vulkan_pipeline {
    const unsigned char *spirv;
    uint32_t constants[GR_VULKAN_CONSTANTS];
    VkPipeline handle;
    struct gr_vulkan_pipeline *next;
} gr_vulkan_pipeline;

bool gr_vulkan_open_pipelines(gr_vulkan_state *state, gr_error *error) {
    gr_vulkan_pipelines *pipelines = &state->pipelines;
    VkDescriptorSetLayoutBinding bindings[GR_VULKAN_ARRAYS + 1];
    for (uint32_t i = 0; i <= GR_VULKAN_ARRAYS; i++)
        bindings[i] = (VkDescriptorSetLayoutBinding){
            .binding = i,
            .descriptorType = i == GR_VULKAN_ARGUMENTS_BINDING ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER
                                                               : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
            .descriptorCount = 1,
            .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT};
    // Pushed descriptors go straight into the command buffer, so there are no sets to allocate.
    VkDescriptorSetLayoutCreateInfo set = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .flags = VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR,
        .bindingCount = GR_VULKAN_ARRAYS + 1,
        .pBindings = bindings};
    if (!GR_VULKAN_CREATE(state, CreateDescriptorSetLayout, &set, &pipelines->bindings,
                          "create a descriptor layout", error))
        return false;

    VkPushConstantRange placement = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(gr_vulkan_placement)};
    VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                         .setLayoutCount = 1,
                                         .pSetLayouts = &pipelines->bindings,
                                         .pushConstantRangeCount = 1,
                                         .pPushConstantRanges = &placement};
    return GR_VULKAN_CREATE(state, CreatePipelineLayout, &layout, &pipelines->layout,
                            "create a pipeline layout", error);
}

void gr_vulkan_close_pipelines(gr_vulkan_state *state) {
    gr_vulkan_pipelines *pipelines = &state->pipelines;
    for (int i = 0; i < GR_VULKAN_BUCKETS; i++) {
        while (pipelines->buckets[i]) {
            gr_vulkan_pipeline *pipeline = pipelines->buckets[i];
            pipelines->buckets[i] = pipeline->next;
            state->vk->DestroyPipeline(state->handle, pipeline->handle, NULL);
            gr_free(pipeline);
        }
    }
    state->vk->DestroyPipelineLayout(state->handle, pipelines->layout, NULL);
    state->vk->DestroyDescriptorSetLayout(state->handle, pipelines->bindings, NULL);
}

static bool compile(gr_vulkan_state *state, gr_vulkan_pipeline *pipeline, size_t spirv_bytes,
                    bool whole_subgroups, gr_error *error) {
    const gr_vulkan_functions *vk = state->vk;
    VkShaderModuleCreateInfo code = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                     .codeSize = spirv_bytes,
                                     .pCode = (const uint32_t *)pipeline->spirv};
    VkShaderModule module;
    if (!GR_VULKAN_CREATE(state, CreateShaderModule, &code, &module, "load a shader", error))
        return false;

    VkSpecializationMapEntry entries[GR_VULKAN_CONSTANTS];
    for (uint32_t id = 0; id < GR_VULKAN_CONSTANTS; id++)
        entries[id] = (VkSpecializationMapEntry){id, 4 * id, 4};
    VkSpecializationInfo constants = {GR_VULKAN_CONSTANTS, entries, sizeof pipeline->constants,
                                      pipeline->constants};
    VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = module,
                  .pName = "main",
                  .pSpecializationInfo = &constants},
        .layout = state->pipelines.layout};
    VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroups = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
        .requiredSubgroupSize = state->physical.subgroup_size};
    if (whole_subgroups) {
        info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
        info.stage.pNext = &subgroups;
    }
    VkResult result = vk->CreateComputePipelines(state->handle, VK_NULL_HANDLE, 1, &info, NULL,
                                                 &pipeline->handle);
    vk->DestroyShaderModule(state->handle, module, NULL);
    return gr_vulkan_created(state, result, "compile a shader", error);
}

static size_t bucket_of(const unsigned char *spirv, const uint32_t *constants) {
    uint64_t hash = (uintptr_t)spirv;
    for (int i = 0; i < GR_VULKAN_CONSTANTS; i++)
        hash = (hash ^ constants[i]) * 0x9E3779B97F4A7C15U;
    return (hash >> 32) % GR_VULKAN_BUCKETS;
}

VkPipeline gr_vulkan_pipeline_for(gr_vulkan_state *state, const gr_vulkan_work *work, bool far,
                                  gr_error *error) {
    const unsigned char *spirv = work->shader->spirv[far];
    gr_vulkan_pipeline **bucket = &state->pipelines.buckets[bucket_of(spirv, work->constants)];
    for (gr_vulkan_pipeline *known = *bucket; known; known = known->next)
        if (known->spirv == spirv &&
            memcmp(known->constants, work->constants, sizeof work->constants) == 0)
            return known->handle;

    gr_vulkan_pipeline *pipeline = gr_alloc(1, sizeof *pipeline);
    if (!pipeline) {
        gr_fail(error, GR_NO_MEMORY, "the host is out of memory");
        return VK_NULL_HANDLE;
    }
    *pipeline = (gr_vulkan_pipeline){.spirv = spirv, .next = *bucket};
    memcpy(pipeline->constants, work->constants, sizeof work->constants);
    if (!compile(state, pipeline, *work->shader->bytes[far], work->whole_subgroups, error)) {
        gr_error_prefix(error, "%s", work->shader->name);
        gr_free(pipeline);
        return VK_NULL_HANDLE;
    }
    *bucket = pipeline;
    return pipeline->handle;
}
