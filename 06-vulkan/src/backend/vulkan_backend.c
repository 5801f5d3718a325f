// Opens the `vulkan` back end: a Vulkan device, and the table of kernels.
#include "backend/vulkan_backend.h"

#include <stdio.h>

gr_vulkan_device *gr_vulkan_device_of(gr_backend *backend) {
    gr_gpu_device *device = gr_gpu_device_of(backend);
    return device && device->calls == &gr_vulkan_calls ? (gr_vulkan_device *)device : NULL;
}

static gr_backend *open_backend(int number, gr_error *error) {
    gr_vulkan_device *device = gr_vulkan_open(number, error);
    gr_backend *backend =
        device ? gr_gpu_open_backend(&device->gpu, &gr_vulkan_kernels, error) : NULL;
    if (backend)
        snprintf(backend->description, sizeof backend->description, "%.80s, %.45s",
                 device->gpu.model, device->driver);
    return backend;
}

static void survey(gr_preference preferences[GR_MOST_DEVICES]) {
    static const gr_preference of_kind[] = {
        [GR_VULKAN_DISCRETE] = GR_PREFER_DISCRETE_GPU,
        [GR_VULKAN_INTEGRATED] = GR_PREFER_INTEGRATED_GPU,
        [GR_VULKAN_OTHER] = GR_PREFER_INTEGRATED_GPU, // such as a virtual machine's
        [GR_VULKAN_CPU] = GR_PREFER_NEVER,
    };
    gr_vulkan_description found[GR_VULKAN_MOST_DEVICES];
    int count = gr_vulkan_survey(found, &(gr_error){0});
    for (int number = 0; number < count && number < GR_MOST_DEVICES; number++)
        preferences[number] = of_kind[found[number].kind];
}

const gr_driver gr_vulkan_driver = {.name = "vulkan",
                                    .preference = GR_PREFER_DISCRETE_GPU,
                                    .numbered = true,
                                    .open = open_backend,
                                    .survey = survey};
