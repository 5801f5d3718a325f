// Compiles pipelines, and keeps them in a hash table.
#include "device/pipelines.h"

#include "base/alloc.h"
#include "base/hash.h"

#include <string.h>

typedef struct gr_vulkan_pipeline {
    const unsigned char *spirv;
    uint32_t constants[GR_GPU_CONSTANTS];
    VkPipeline handle;
    struct gr_vulkan_pipeline *next;
} gr_vulkan_pipeline;

bool gr_vulkan_open_pipelines(gr_vulkan_pipelines *pipelines, gr_error *error) {
    VkDescriptorSetLayoutBinding bindings[GR_GPU_ARRAYS + 1];
    for (uint32_t i = 0; i <= GR_GPU_ARRAYS; i++)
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
        .bindingCount = GR_GPU_ARRAYS + 1,
        .pBindings = bindings};
    if (!GR_VULKAN_CREATE(pipelines->logical, CreateDescriptorSetLayout, &set, &pipelines->bindings,
                          "create a descriptor layout", error))
        return false;

    VkPushConstantRange placement = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(gr_vulkan_placement)};
    VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                         .setLayoutCount = 1,
                                         .pSetLayouts = &pipelines->bindings,
                                         .pushConstantRangeCount = 1,
                                         .pPushConstantRanges = &placement};
    return GR_VULKAN_CREATE(pipelines->logical, CreatePipelineLayout, &layout, &pipelines->layout,
                            "create a pipeline layout", error);
}

void gr_vulkan_destroy_pipelines(gr_vulkan_pipelines *pipelines, const unsigned char *spirv) {
    for (int i = 0; i < GR_VULKAN_BUCKETS; i++) {
        for (gr_vulkan_pipeline **link = &pipelines->buckets[i]; *link;) {
            gr_vulkan_pipeline *pipeline = *link;
            if (spirv && pipeline->spirv != spirv) {
                link = &pipeline->next;
                continue;
            }
            *link = pipeline->next;
            pipelines->logical->vk->DestroyPipeline(pipelines->logical->handle, pipeline->handle,
                                                    NULL);
            gr_free(pipeline);
        }
    }
}

void gr_vulkan_close_pipelines(gr_vulkan_pipelines *pipelines) {
    gr_vulkan_destroy_pipelines(pipelines, NULL);
    pipelines->logical->vk->DestroyPipelineLayout(pipelines->logical->handle, pipelines->layout,
                                                  NULL);
    pipelines->logical->vk->DestroyDescriptorSetLayout(pipelines->logical->handle,
                                                       pipelines->bindings, NULL);
}

static bool compile(gr_vulkan_pipelines *pipelines, gr_vulkan_pipeline *pipeline,
                    size_t spirv_bytes, bool whole_subgroups, gr_error *error) {
    const gr_vulkan_functions *vk = pipelines->logical->vk;
    VkShaderModuleCreateInfo code = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                     .codeSize = spirv_bytes,
                                     .pCode = (const uint32_t *)pipeline->spirv};
    VkShaderModule module;
    if (!GR_VULKAN_CREATE(pipelines->logical, CreateShaderModule, &code, &module, "load a shader",
                          error))
        return false;

    VkSpecializationMapEntry entries[GR_GPU_CONSTANTS];
    for (uint32_t id = 0; id < GR_GPU_CONSTANTS; id++)
        entries[id] = (VkSpecializationMapEntry){id, 4 * id, 4};
    VkSpecializationInfo constants = {GR_GPU_CONSTANTS, entries, sizeof pipeline->constants,
                                      pipeline->constants};
    VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = module,
                  .pName = "main",
                  .pSpecializationInfo = &constants},
        .layout = pipelines->layout};
    VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroups = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
        .requiredSubgroupSize = pipelines->logical->physical.subgroup_size};
    if (whole_subgroups) {
        info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
        info.stage.pNext = &subgroups;
    }
    VkResult result = vk->CreateComputePipelines(pipelines->logical->handle, VK_NULL_HANDLE, 1,
                                                 &info, NULL, &pipeline->handle);
    vk->DestroyShaderModule(pipelines->logical->handle, module, NULL);
    return gr_vulkan_created(pipelines->logical, result, "compile a shader", error);
}

static size_t bucket_of(const unsigned char *spirv, const uint32_t *constants) {
    return gr_hash((uintptr_t)spirv, constants, GR_GPU_CONSTANTS * sizeof *constants) %
           GR_VULKAN_BUCKETS;
}

VkPipeline gr_vulkan_pipeline_for(gr_vulkan_pipelines *pipelines, const gr_gpu_work *work, bool far,
                                  gr_error *error) {
    const unsigned char *spirv = work->kernel->code[far];
    gr_vulkan_pipeline **bucket = &pipelines->buckets[bucket_of(spirv, work->constants)];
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
    if (!compile(pipelines, pipeline, *work->kernel->bytes[far], work->whole_subgroups, error)) {
        gr_error_prefix(error, "%s", work->kernel->name);
        gr_free(pipeline);
        return VK_NULL_HANDLE;
    }
    *bucket = pipeline;
    return pipeline->handle;
}
