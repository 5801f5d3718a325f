// Opens the Vulkan loader, fills the table of functions, and puts their results into words.
#include "device/loader.h"

#include "base/shared_library.h"

#include <stdlib.h>

// `find` and `owner` are those of the function that expands this.
#define FIND(name)                                    \
    vk->name = (PFN_vk##name)find(owner, "vk" #name); \
    missing = vk->name ? missing : "vk" #name;

static bool none_missing(const char *missing, gr_error *error) {
    return !missing || gr_fail(error, GR_DEVICE,
                               "the Vulkan loader or driver has no %s: 1.3 is needed", missing);
}

bool gr_vulkan_load(gr_vulkan_functions *vk, gr_error *error) {
    const char *path = getenv("GRADUS_VULKAN_LOADER");
    void *library = gr_library_open(path && *path ? path : "libvulkan.so.1");
    if (!library)
        return gr_fail(error, GR_DEVICE, "no Vulkan loader (%s); install one (Debian: libvulkan1)",
                       gr_library_failure());

    // This is the only symbol to look up. It finds all the others.
    if (!gr_library_bind(library, "vkGetInstanceProcAddr", (void *)&vk->GetInstanceProcAddr))
        return none_missing("vkGetInstanceProcAddr", error);

    PFN_vkGetInstanceProcAddr find = vk->GetInstanceProcAddr;
    VkInstance owner = VK_NULL_HANDLE;
    const char *missing = NULL;
    GR_VULKAN_GLOBAL_FUNCTIONS(FIND)
    return none_missing(missing, error);
}

bool gr_vulkan_load_instance(gr_vulkan_functions *vk, VkInstance owner, gr_error *error) {
    PFN_vkGetInstanceProcAddr find = vk->GetInstanceProcAddr;
    const char *missing = NULL;
    GR_VULKAN_INSTANCE_FUNCTIONS(FIND)
    return none_missing(missing, error);
}

bool gr_vulkan_load_device(gr_vulkan_functions *vk, VkDevice owner, gr_error *error) {
    PFN_vkGetDeviceProcAddr find = vk->GetDeviceProcAddr;
    const char *missing = NULL;
    GR_VULKAN_DEVICE_FUNCTIONS(FIND)
    return none_missing(missing, error);
}

static const struct {
    VkResult result;
    gr_status status;
    const char *meaning;
} failures[] = {
    {VK_ERROR_OUT_OF_HOST_MEMORY, GR_NO_MEMORY, "the host is out of memory"},
    {VK_ERROR_OUT_OF_DEVICE_MEMORY, GR_NO_MEMORY, "the device is out of memory"},
    {VK_ERROR_TOO_MANY_OBJECTS, GR_NO_MEMORY, "the device allows no more allocations"},
    {VK_ERROR_MEMORY_MAP_FAILED, GR_NO_MEMORY, "the memory could not be mapped"},
    {VK_ERROR_DEVICE_LOST, GR_DEVICE,
     "the device was lost (it crashed, was reset or ran for too long); close it and open it again"},
    {VK_ERROR_INITIALIZATION_FAILED, GR_DEVICE, "the driver failed to start"},
    {VK_ERROR_LAYER_NOT_PRESENT, GR_DEVICE, "a layer could not be loaded"},
    {VK_ERROR_EXTENSION_NOT_PRESENT, GR_UNSUPPORTED, "an extension is missing"},
    {VK_ERROR_FEATURE_NOT_PRESENT, GR_UNSUPPORTED, "a feature is missing"},
};

bool gr_vulkan_ok(VkResult result, const char *action, gr_error *error) {
    if (result >= VK_SUCCESS)
        return true;
    for (size_t i = 0; i < sizeof failures / sizeof *failures; i++)
        if (failures[i].result == result)
            return gr_fail(error, failures[i].status, "cannot %s: %s", action, failures[i].meaning);
    return gr_fail(error, GR_DEVICE, "cannot %s: Vulkan error %d", action, (int)result);
}
