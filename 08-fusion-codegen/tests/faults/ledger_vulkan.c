// The ledger's side in Vulkan. A refused call leaves rubbish in its result, as it may.
#include "ledger.h"

#include <string.h>
#include <vulkan/vulkan_core.h>

// clang-format off
#define CREATED(X) \
    X(Buffer) X(CommandPool) X(DescriptorSetLayout) X(Fence) X(PipelineLayout) X(QueryPool) X(ShaderModule)
#define OTHERS(X) \
    X(GetInstanceProcAddr) X(GetDeviceProcAddr) X(CreateComputePipelines) X(DestroyPipeline) \
    X(AllocateMemory) X(FreeMemory)
// clang-format on

// NOLINTBEGIN(bugprone-macro-parentheses): they take names and types
#define DECLARE(function) static PFN_vk##function real_##function;
#define MAKER(function, info_type, type)                                               \
    static VkResult function(VkDevice device, const info_type *info,                   \
                             const VkAllocationCallbacks *allocator, type *made) {     \
        memset((void *)made, 0x5A, sizeof(void *));                                    \
        return ledger_grants() ? count(real_##function(device, info, allocator, made)) \
                               : VK_ERROR_OUT_OF_DEVICE_MEMORY;                        \
    }
#define ENDER(function, type)                                                                    \
    static void function(VkDevice device, type object, const VkAllocationCallbacks *allocator) { \
        ledger.handles -= object != VK_NULL_HANDLE;                                              \
        real_##function(device, object, allocator);                                              \
    }
#define DEFINE(kind)                                    \
    DECLARE(Create##kind)                               \
    DECLARE(Destroy##kind)                              \
    MAKER(Create##kind, Vk##kind##CreateInfo, Vk##kind) \
    ENDER(Destroy##kind, Vk##kind)
#define REPLACE(function)                         \
    if (strcmp(name, "vk" #function) == 0) {      \
        real_##function = (PFN_vk##function)real; \
        return (ledger_function *)function;       \
    }
#define REPLACE_BOTH(kind) REPLACE(Create##kind) REPLACE(Destroy##kind)
// NOLINTEND(bugprone-macro-parentheses)

static VkResult count(VkResult result) {
    ledger.handles += result == VK_SUCCESS;
    return result;
}

CREATED(DEFINE)
OTHERS(DECLARE)
MAKER(AllocateMemory, VkMemoryAllocateInfo, VkDeviceMemory)
ENDER(FreeMemory, VkDeviceMemory)
ENDER(DestroyPipeline, VkPipeline)

static VkResult CreateComputePipelines(VkDevice device, VkPipelineCache cache, uint32_t number,
                                       const VkComputePipelineCreateInfo *infos,
                                       const VkAllocationCallbacks *allocator, VkPipeline *made) {
    *made = VK_NULL_HANDLE; // which this one does promise
    return ledger_grants()
               ? count(real_CreateComputePipelines(device, cache, number, infos, allocator, made))
               : VK_ERROR_OUT_OF_DEVICE_MEMORY;
}

static PFN_vkVoidFunction GetInstanceProcAddr(VkInstance instance, const char *name) {
    return ledger_vulkan(name, real_GetInstanceProcAddr(instance, name));
}

static PFN_vkVoidFunction GetDeviceProcAddr(VkDevice device, const char *name) {
    return ledger_vulkan(name, real_GetDeviceProcAddr(device, name));
}

ledger_function *ledger_vulkan(const char *name, ledger_function *real) {
    CREATED(REPLACE_BOTH)
    OTHERS(REPLACE)
    return real;
}
