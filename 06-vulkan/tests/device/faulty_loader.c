// A Vulkan loader that passes every call on to the real one, but for the fault that the variable
// VULKAN_FAULT names at that moment.
#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan_core.h>

// clang-format off
#define WRAPPED(F)                                                                          \
    F(EnumerateInstanceLayerProperties) F(EnumeratePhysicalDevices)                         \
    F(GetPhysicalDeviceProperties) F(GetPhysicalDeviceFeatures2)                            \
    F(EnumerateDeviceExtensionProperties) F(GetDeviceProcAddr) F(AllocateMemory)            \
    F(GetPhysicalDeviceMemoryProperties) F(QueueSubmit2) F(WaitForFences)                    \
    F(GetBufferMemoryRequirements) F(CmdDispatch)
// clang-format on

#define DECLARE(name) static PFN_vk##name real_##name;
WRAPPED(DECLARE)

static PFN_vkVoidFunction wrap(const char *name, PFN_vkVoidFunction real);

static bool fault(const char *name) {
    const char *chosen = getenv("VULKAN_FAULT");
    return chosen && strcmp(chosen, name) == 0;
}

static VkResult EnumerateInstanceLayerProperties(uint32_t *count, VkLayerProperties *layers) {
    if (fault("no layers"))
        *count = 0;
    return fault("no layers") ? VK_SUCCESS : real_EnumerateInstanceLayerProperties(count, layers);
}

// "four kinds" shows the first device four times, as these.
static const VkPhysicalDeviceType kinds[] = {
    VK_PHYSICAL_DEVICE_TYPE_CPU, VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
    VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU, VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU};
static int next_kind;

static VkResult EnumeratePhysicalDevices(VkInstance instance, uint32_t *count,
                                         VkPhysicalDevice *devices) {
    VkResult result = real_EnumeratePhysicalDevices(instance, count, devices);
    if (fault("no devices"))
        *count = 0;
    if (fault("four kinds"))
        for (*count = 1; *count < 4; ++*count)
            devices[*count] = devices[0];
    return result;
}

static void GetPhysicalDeviceProperties(VkPhysicalDevice device,
                                        VkPhysicalDeviceProperties *properties) {
    real_GetPhysicalDeviceProperties(device, properties);
    if (fault("four kinds"))
        properties->deviceType = kinds[next_kind++ % 4];
    if (fault("old"))
        properties->apiVersion = VK_API_VERSION_1_1;
    if (fault("few allocations"))
        properties->limits.maxMemoryAllocationCount = 6;
}

static void GetPhysicalDeviceFeatures2(VkPhysicalDevice device, VkPhysicalDeviceFeatures2 *all) {
    real_GetPhysicalDeviceFeatures2(device, all);
    if (fault("no int64"))
        all->features.shaderInt64 = VK_FALSE;
}

static VkResult EnumerateDeviceExtensionProperties(VkPhysicalDevice device, const char *layer,
                                                   uint32_t *count, VkExtensionProperties *all) {
    if (!fault("no extensions"))
        return real_EnumerateDeviceExtensionProperties(device, layer, count, all);
    *count = 0;
    return VK_SUCCESS;
}

static void GetPhysicalDeviceMemoryProperties(VkPhysicalDevice device,
                                              VkPhysicalDeviceMemoryProperties *memory) {
    real_GetPhysicalDeviceMemoryProperties(device, memory);
    for (uint32_t i = 0; fault("special memory") && i < memory->memoryTypeCount; i++)
        memory->memoryTypes[i].propertyFlags |= VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD;
    if (fault("four kinds"))
        memory->memoryHeaps[0].size = (VkDeviceSize)8 << 30;

    // lavapipe has one type, which is everything at once. "uncached" shows it as the two of AMD's
    // integrated GPUs.
    if (fault("uncached")) {
        memory->memoryTypes[1] = memory->memoryTypes[0];
        memory->memoryTypes[1].propertyFlags &= ~VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
        memory->memoryTypeCount = 2;
    }
    if (fault("uncached") || fault("nothing cached"))
        memory->memoryTypes[0].propertyFlags &= ~VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
}

static void GetBufferMemoryRequirements(VkDevice device, VkBuffer buffer,
                                        VkMemoryRequirements *needs) {
    real_GetBufferMemoryRequirements(device, buffer, needs);
    if (fault("uncached"))
        needs->memoryTypeBits = 3;
}

static VkResult AllocateMemory(VkDevice device, const VkMemoryAllocateInfo *info,
                               const VkAllocationCallbacks *allocator, VkDeviceMemory *memory) {
    if (fault("full") || (fault("nearly full") && info->allocationSize > 8 << 20))
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    VkMemoryAllocateInfo real = *info;
    if (fault("uncached"))
        real.memoryTypeIndex = 0;
    return real_AllocateMemory(device, &real, allocator, memory);
}

static void CmdDispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z) {
    if (!fault("idle"))
        real_CmdDispatch(commands, x, y, z);
}

static VkResult QueueSubmit2(VkQueue queue, uint32_t count, const VkSubmitInfo2 *submissions,
                             VkFence fence) {
    return fault("lost in submitting") ? VK_ERROR_DEVICE_LOST
                                       : real_QueueSubmit2(queue, count, submissions, fence);
}

static VkResult WaitForFences(VkDevice device, uint32_t count, const VkFence *fences, VkBool32 all,
                              uint64_t timeout) {
    VkResult result = real_WaitForFences(device, count, fences, all, timeout);
    return fault("lost in waiting") ? VK_ERROR_DEVICE_LOST : result;
}

static PFN_vkVoidFunction GetDeviceProcAddr(VkDevice device, const char *name) {
    return wrap(name, real_GetDeviceProcAddr(device, name));
}

static PFN_vkVoidFunction wrap(const char *name, PFN_vkVoidFunction real) {
#define REPLACE(function)                         \
    if (strcmp(name, "vk" #function) == 0) {      \
        real_##function = (PFN_vk##function)real; \
        return (PFN_vkVoidFunction)(function);    \
    }
    WRAPPED(REPLACE)
    return real;
}

__attribute__((visibility("default"))) PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance,
                                                                                const char *name);

PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char *name) {
    static PFN_vkGetInstanceProcAddr find;
    if (!find) {
        void *symbol = dlsym(dlopen("libvulkan.so.1", RTLD_NOW), "vkGetInstanceProcAddr");
        memcpy((void *)&find, (const void *)&symbol, sizeof symbol);
    }
    return wrap(name, find(instance, name));
}
