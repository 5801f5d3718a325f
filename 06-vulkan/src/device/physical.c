// Asks each device what it is and what it can do, and puts the devices in order.
#include "device/physical.h"

#include "base/alloc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

VkPhysicalDeviceFeatures2 *gr_vulkan_chain(gr_vulkan_features *features) {
    features->v10.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2;
    features->v11.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES;
    features->v12.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES;
    features->v13.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES;
    features->v10.pNext = &features->v11;
    features->v11.pNext = &features->v12;
    features->v12.pNext = &features->v13;
    features->v13.pNext = features->matrix.type ? &features->matrix : NULL;
    return &features->v10;
}

static void require(gr_vulkan_physical *device, bool present, const char *feature) {
    if (!present && !device->description.lacks)
        device->description.lacks = feature;
}

static void choose_features(const gr_vulkan_functions *vk, gr_vulkan_physical *device) {
    gr_vulkan_features offered = {0};
    vk->GetPhysicalDeviceFeatures2(device->handle, gr_vulkan_chain(&offered));

#define WANT(version, name) (device->features.version.name = offered.version.name)
#define NEED(version, name) require(device, WANT(version, name), #name)
    NEED(v10.features, shaderInt64);
    NEED(v11, storageBuffer16BitAccess);
    NEED(v12, storageBuffer8BitAccess);
    NEED(v12, scalarBlockLayout);
    NEED(v12, bufferDeviceAddress);
    NEED(v13, synchronization2);
    NEED(v13, maintenance4); // lets a specialization constant set the workgroup's size
    WANT(v10.features, shaderInt16);
    WANT(v12, shaderInt8);
    WANT(v12, shaderFloat16);
    WANT(v12, shaderSubgroupExtendedTypes);
}

typedef struct extensions {
    bool push_descriptors, matrices;
} extensions;

static bool find_extensions(const gr_vulkan_functions *vk, VkPhysicalDevice device,
                            extensions *found, gr_error *error) {
    const char *action = "list a device's extensions";
    uint32_t count = 0;
    if (!gr_vulkan_ok(vk->EnumerateDeviceExtensionProperties(device, NULL, &count, NULL), action,
                      error))
        return false;
    VkExtensionProperties *all = gr_alloc(count, sizeof *all);
    if (!all)
        return gr_no_memory(error);
    bool listed = gr_vulkan_ok(vk->EnumerateDeviceExtensionProperties(device, NULL, &count, all),
                               action, error);
    for (uint32_t i = 0; listed && i < count; i++) {
        const char *name = all[i].extensionName;
        found->push_descriptors |= strcmp(name, VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME) == 0;
        found->matrices |= strcmp(name, GR_VULKAN_MATRIX_EXTENSION) == 0;
    }
    gr_free(all);
    return listed;
}

// The shaders that use matrix units also need the memory model, and subgroups of a known size.
static void choose_matrix_units(const gr_vulkan_instance *instance, gr_vulkan_physical *device) {
    gr_vulkan_features offered = {.matrix.type = GR_VULKAN_MATRIX_FEATURES};
    instance->vk.GetPhysicalDeviceFeatures2(device->handle, gr_vulkan_chain(&offered));
    if (offered.matrix.matrices && offered.v12.shaderFloat16 && WANT(v12, vulkanMemoryModel) &&
        WANT(v13, subgroupSizeControl) && WANT(v13, computeFullSubgroups)) {
        WANT(v12, vulkanMemoryModelDeviceScope);
        device->features.matrix =
            (gr_vulkan_matrix_features){GR_VULKAN_MATRIX_FEATURES, .matrices = true};
        device->shape_count = gr_vulkan_list_shapes(instance, device->handle, device->shapes);
    }
}

static bool choose_queue(const gr_vulkan_functions *vk, gr_vulkan_physical *device) {
    VkQueueFamilyProperties families[16];
    uint32_t count = sizeof families / sizeof *families;
    vk->GetPhysicalDeviceQueueFamilyProperties(device->handle, &count, families);
    for (uint32_t i = 0; i < count; i++) {
        if (families[i].queueFlags & VK_QUEUE_COMPUTE_BIT) {
            device->queue_family = i;
            device->timestamp_bits = families[i].timestampValidBits;
            return true;
        }
    }
    return false;
}

// Only a device of version 1.3 may be asked these.
static bool read_details(const gr_vulkan_instance *instance, gr_vulkan_physical *device,
                         gr_error *error) {
    const gr_vulkan_functions *vk = &instance->vk;
    extensions has = {0};
    if (!find_extensions(vk, device->handle, &has, error))
        return false;
    VkPhysicalDeviceVulkan13Properties v13 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES};
    VkPhysicalDeviceVulkan12Properties v12 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES, .pNext = &v13};
    VkPhysicalDeviceVulkan11Properties v11 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES, .pNext = &v12};
    VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                       .pNext = &v11};
    vk->GetPhysicalDeviceProperties2(device->handle, &all);
    vk->GetPhysicalDeviceMemoryProperties(device->handle, &device->memory);

    snprintf(device->description.driver, sizeof device->description.driver, "%.24s %.38s",
             v12.driverName, v12.driverInfo);
    memcpy(device->uuid, v11.deviceUUID, VK_UUID_SIZE);
    device->subgroup_size = v11.subgroupSize;
    device->largest_allocation = v11.maxMemoryAllocationSize < v13.maxBufferSize
                                     ? v11.maxMemoryAllocationSize
                                     : v13.maxBufferSize;

    choose_features(vk, device);
    if (has.matrices && (v13.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT))
        choose_matrix_units(instance, device);
    require(device, v12.shaderSignedZeroInfNanPreserveFloat32,
            "shaderSignedZeroInfNanPreserveFloat32");
    require(device, v11.subgroupSupportedOperations & VK_SUBGROUP_FEATURE_ARITHMETIC_BIT,
            "subgroup arithmetic");
    require(device, has.push_descriptors, VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME);
    require(device, choose_queue(vk, device), "a compute queue");
    return true;
}

static gr_vulkan_kind kind_of(VkPhysicalDeviceType type) {
    switch (type) {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU:
        return GR_VULKAN_DISCRETE;
    case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU:
        return GR_VULKAN_INTEGRATED;
    case VK_PHYSICAL_DEVICE_TYPE_CPU:
        return GR_VULKAN_CPU;
    default:
        return GR_VULKAN_OTHER;
    }
}

static bool examine(const gr_vulkan_instance *instance, gr_vulkan_physical *device,
                    gr_error *error) {
    VkPhysicalDeviceProperties properties;
    instance->vk.GetPhysicalDeviceProperties(device->handle, &properties);
    gr_vulkan_description *description = &device->description;
    description->kind = kind_of(properties.deviceType);
    snprintf(description->model, sizeof description->model, "%.95s", properties.deviceName);
    snprintf(description->driver, sizeof description->driver, "Vulkan %u.%u",
             VK_API_VERSION_MAJOR(properties.apiVersion),
             VK_API_VERSION_MINOR(properties.apiVersion));
    device->vendor = properties.vendorID;
    device->product = properties.deviceID;
    device->limits = properties.limits;

    require(device, properties.apiVersion >= VK_API_VERSION_1_3, "Vulkan 1.3");
    return description->lacks || read_details(instance, device, error);
}

// The loader's own order changes from run to run, and "vulkan:1" must not.
static int compare(const void *left, const void *right) {
    const gr_vulkan_physical *a = left, *b = right;
    if (a->description.kind != b->description.kind)
        return a->description.kind < b->description.kind ? -1 : 1;
    if (a->vendor != b->vendor)
        return a->vendor < b->vendor ? -1 : 1;
    if (a->product != b->product)
        return a->product < b->product ? -1 : 1;
    int by_driver = strcmp(a->description.driver, b->description.driver);
    return by_driver ? by_driver : memcmp(a->uuid, b->uuid, VK_UUID_SIZE);
}

gr_vulkan_physical *gr_vulkan_list(gr_vulkan_instance *instance, int *count, gr_error *error) {
    VkPhysicalDevice handles[GR_VULKAN_MOST_DEVICES];
    uint32_t found = GR_VULKAN_MOST_DEVICES;
    VkResult result = instance->vk.EnumeratePhysicalDevices(instance->handle, &found, handles);
    // The first is how the loader says that no driver found its hardware.
    if (result == VK_ERROR_INITIALIZATION_FAILED || (result == VK_SUCCESS && found == 0)) {
        gr_vulkan_no_device(error);
        return NULL;
    }
    if (!gr_vulkan_ok(result, "list the Vulkan devices", error))
        return NULL;

    gr_vulkan_physical *devices = gr_alloc(found, sizeof *devices);
    if (!devices) {
        gr_fail(error, GR_NO_MEMORY, "out of memory while listing the Vulkan devices");
        return NULL;
    }
    for (uint32_t i = 0; i < found; i++) {
        devices[i].handle = handles[i];
        if (!examine(instance, &devices[i], error)) {
            gr_free(devices);
            return NULL;
        }
    }
    qsort(devices, found, sizeof *devices, compare);
    *count = (int)found;
    return devices;
}

int gr_vulkan_survey(gr_vulkan_description found[GR_VULKAN_MOST_DEVICES], gr_error *error) {
    gr_vulkan_instance instance = {0};
    int count = 0;
    if (gr_vulkan_create_instance(&instance, false, error)) {
        gr_vulkan_physical *devices = gr_vulkan_list(&instance, &count, error);
        for (int i = 0; devices && i < count; i++)
            found[i] = devices[i].description;
        gr_free(devices);
    }
    gr_vulkan_destroy_instance(&instance);
    return count;
}
