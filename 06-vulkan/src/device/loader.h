// Vulkan's functions, found at run time, so that a program still starts where there is no Vulkan.
// vkCmdDispatch is `vk->CmdDispatch`.
#pragma once

#include "base/error.h"

#include <vulkan/vulkan_core.h>

// clang-format off
#define GR_VULKAN_GLOBAL_FUNCTIONS(F) F(CreateInstance) F(EnumerateInstanceLayerProperties)

#define GR_VULKAN_INSTANCE_FUNCTIONS(F)                                            \
    F(DestroyInstance) F(EnumeratePhysicalDevices)                                 \
    F(EnumerateDeviceExtensionProperties) F(GetPhysicalDeviceProperties)           \
    F(GetPhysicalDeviceProperties2) F(GetPhysicalDeviceFeatures2)                  \
    F(GetPhysicalDeviceMemoryProperties) F(GetPhysicalDeviceQueueFamilyProperties) \
    F(CreateDevice) F(DestroyDevice) F(GetDeviceProcAddr)

#define GR_VULKAN_DEVICE_FUNCTIONS(F)                                                         \
    F(GetDeviceQueue) F(QueueSubmit2) F(DeviceWaitIdle)                                       \
    F(CreateFence) F(DestroyFence) F(ResetFences) F(WaitForFences)                            \
    F(CreateBuffer) F(DestroyBuffer) F(GetBufferMemoryRequirements) F(GetBufferDeviceAddress) \
    F(AllocateMemory) F(FreeMemory) F(BindBufferMemory) F(MapMemory)                          \
    F(CreateDescriptorSetLayout) F(DestroyDescriptorSetLayout)                                \
    F(CreatePipelineLayout) F(DestroyPipelineLayout)                                          \
    F(CreateShaderModule) F(DestroyShaderModule) F(CreateComputePipelines) F(DestroyPipeline) \
    F(CreateCommandPool) F(DestroyCommandPool) F(AllocateCommandBuffers)                      \
    F(BeginCommandBuffer) F(EndCommandBuffer) F(FreeCommandBuffers) F(CmdExecuteCommands)     \
    F(CmdBindPipeline) F(CmdPushDescriptorSetKHR) F(CmdPushConstants) F(CmdDispatch)          \
    F(CmdCopyBuffer) F(CmdPipelineBarrier2)                                                   \
    F(CreateQueryPool) F(DestroyQueryPool) F(GetQueryPoolResults)                             \
    F(CmdResetQueryPool) F(CmdWriteTimestamp2)
// clang-format on

typedef struct gr_vulkan_functions {
    PFN_vkGetInstanceProcAddr GetInstanceProcAddr;
#define GR_VULKAN_FIELD(name) PFN_vk##name name;
    GR_VULKAN_GLOBAL_FUNCTIONS(GR_VULKAN_FIELD)
    GR_VULKAN_INSTANCE_FUNCTIONS(GR_VULKAN_FIELD)
    GR_VULKAN_DEVICE_FUNCTIONS(GR_VULKAN_FIELD)
#undef GR_VULKAN_FIELD
} gr_vulkan_functions;

// The table fills in three steps, since each group is found through an object of the one before.
bool gr_vulkan_load(gr_vulkan_functions *vk, gr_error *error);
bool gr_vulkan_load_instance(gr_vulkan_functions *vk, VkInstance instance, gr_error *error);
bool gr_vulkan_load_device(gr_vulkan_functions *vk, VkDevice device, gr_error *error);

// True unless `result` is a failure, which is recorded as "cannot <action>: <its meaning>".
bool gr_vulkan_ok(VkResult result, const char *action, gr_error *error);
