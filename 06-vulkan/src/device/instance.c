// Creates the instance, and listens to the validation layer.
#include "device/instance.h"

#include "base/alloc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const validation_layer = "VK_LAYER_KHRONOS_validation";

// VK_EXT_layer_settings, which is newer than the oldest headers that this builds with.
enum { LAYER_SETTINGS_TYPE = 1000496000, BOOLEAN_SETTING = 0, FIRST_LAYER_WITH_SETTINGS = 272 };

typedef struct layer_setting {
    const char *layer, *name;
    int32_t type;
    uint32_t count;
    const void *values;
} layer_setting;

typedef struct layer_settings {
    int32_t type;
    const void *next;
    uint32_t count;
    const layer_setting *settings;
} layer_settings;

static VkBool32 hear(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                     VkDebugUtilsMessageTypeFlagsEXT types,
                     const VkDebugUtilsMessengerCallbackDataEXT *data, void *listener) {
    (void)severity, (void)types;
    gr_vulkan_instance *instance = listener;
    const char *name = data->pMessageIdName ? data->pMessageIdName : "";
    if (strcmp(name, "Loader Message") != 0) { // those are about the machine, not the program
        fprintf(stderr, "Vulkan validation: %s: %s\n", name, data->pMessage);
        gr_fail(&instance->complaint, GR_DEVICE, "Vulkan validation: %s: %s", name, data->pMessage);
    }
    return VK_FALSE;
}

// The Vulkan version that the validation layer was written for, or 0 if it is not installed.
static uint32_t validation_version(const gr_vulkan_functions *vk, gr_error *error) {
    uint32_t count = 0, version = 0;
    vk->EnumerateInstanceLayerProperties(&count, NULL);
    VkLayerProperties *layers = gr_alloc(count, sizeof *layers);
    if (!layers)
        gr_no_memory(error);
    else if (vk->EnumerateInstanceLayerProperties(&count, layers) >= VK_SUCCESS)
        for (uint32_t i = 0; i < count && !version; i++)
            if (strcmp(layers[i].layerName, validation_layer) == 0)
                version = layers[i].specVersion;
    gr_free(layers);
    return version;
}

bool gr_vulkan_no_device(gr_error *error) {
    return gr_fail(error, GR_DEVICE,
                   "no Vulkan device: install your GPU's driver, or lavapipe, which runs on the "
                   "CPU (Debian: mesa-vulkan-drivers)");
}

static bool create(gr_vulkan_instance *instance, VkInstanceCreateInfo info, gr_error *error) {
    VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                     .pEngineName = "Gradus",
                                     .apiVersion = VK_API_VERSION_1_3};
    info.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO;
    info.pApplicationInfo = &application;
    VkInstance handle;
    VkResult result = instance->vk.CreateInstance(&info, NULL, &handle);
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER)
        return gr_vulkan_no_device(error);
    if (!gr_vulkan_ok(result, "start Vulkan", error))
        return false;
    instance->handle = handle;
    return gr_vulkan_load_instance(&instance->vk, handle, error);
}

static bool create_validated(gr_vulkan_instance *instance, gr_error *error) {
    uint32_t version = validation_version(&instance->vk, error);
    if (!version)
        return gr_fail(error, GR_DEVICE,
                       "GRADUS_VULKAN_VALIDATE is set, but %s is not installed (Debian: "
                       "vulkan-validationlayers)",
                       validation_layer);

    // Old and new layers are asked for synchronization validation in different ways.
    VkValidationFeatureEnableEXT feature =
        VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
    VkValidationFeaturesEXT old_way = {.sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
                                       .enabledValidationFeatureCount = 1,
                                       .pEnabledValidationFeatures = &feature};
    VkBool32 on = VK_TRUE;
    layer_setting settings[] = {
        {validation_layer, "validate_sync", BOOLEAN_SETTING, 1, &on},
        {validation_layer, "syncval_shader_accesses_heuristic", BOOLEAN_SETTING, 1, &on},
    };
    layer_settings new_way = {LAYER_SETTINGS_TYPE, NULL, 2, settings};
    bool is_new = version >= VK_MAKE_API_VERSION(0, 1, 3, FIRST_LAYER_WITH_SETTINGS);

    VkDebugUtilsMessengerCreateInfoEXT listener = {
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .pNext = is_new ? (void *)&new_way : (void *)&old_way,
        .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                           VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_GENERAL_BIT_EXT |
                       VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT |
                       VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
        .pfnUserCallback = hear,
        .pUserData = instance};
    const char *extensions[] = {VK_EXT_DEBUG_UTILS_EXTENSION_NAME,
                                is_new ? "VK_EXT_layer_settings"
                                       : VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};
    VkInstanceCreateInfo info = {.pNext = &listener,
                                 .enabledLayerCount = 1,
                                 .ppEnabledLayerNames = &validation_layer,
                                 .enabledExtensionCount = 2,
                                 .ppEnabledExtensionNames = extensions};
    if (!create(instance, info, error))
        return false;

    // That listener hears only the instance's creation and destruction. This one hears the rest.
    listener.pNext = NULL;
    PFN_vkCreateDebugUtilsMessengerEXT listen =
        (PFN_vkCreateDebugUtilsMessengerEXT)instance->vk.GetInstanceProcAddr(
            instance->handle, "vkCreateDebugUtilsMessengerEXT");
    VkDebugUtilsMessengerEXT messenger;
    if (!gr_vulkan_ok(listen(instance->handle, &listener, NULL, &messenger),
                      "listen to the validation layer", error))
        return false;
    instance->messenger = messenger;
    return true;
}

bool gr_vulkan_create_instance(gr_vulkan_instance *instance, bool validate, gr_error *error) {
    if (!gr_vulkan_load(&instance->vk, error))
        return false;
    return validate ? create_validated(instance, error)
                    : create(instance, (VkInstanceCreateInfo){0}, error);
}

void gr_vulkan_destroy_instance(gr_vulkan_instance *instance) {
    if (instance->messenger) {
        PFN_vkDestroyDebugUtilsMessengerEXT stop_listening =
            (PFN_vkDestroyDebugUtilsMessengerEXT)instance->vk.GetInstanceProcAddr(
                instance->handle, "vkDestroyDebugUtilsMessengerEXT");
        stop_listening(instance->handle, instance->messenger, NULL);
    }
    if (instance->handle && instance->vk.DestroyInstance)
        instance->vk.DestroyInstance(instance->handle, NULL);

    // No call is left to fail, and whoever asked for validation must not miss this.
    if (instance->complaint.status != GR_OK)
        abort();
}

bool gr_vulkan_check_validation(gr_vulkan_instance *instance, gr_error *error) {
    if (instance->complaint.status == GR_OK)
        return true;
    gr_fail(error, GR_DEVICE, "%s", instance->complaint.message);
    instance->complaint = (gr_error){0};
    return false;
}
