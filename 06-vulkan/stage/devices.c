// Lists the Vulkan devices without opening any, and opens one by its name.
#include "vulkan_gpu.h"

#include <stdio.h>
#include <string.h>

static unsigned read_counters(uint64_t *totals) {
    totals[GR_LAUNCHES] = gr_vulkan_all_dispatches;
    totals[GR_BARRIERS] = gr_vulkan_all_barriers;
    return 1U << GR_LAUNCHES | 1U << GR_BARRIERS;
}

int gr_vulkan_stage_devices(gr_stage_device *devices) {
    gr_vulkan_description found[GR_VULKAN_MOST_DEVICES];
    gr_error error = {0};
    int count = gr_vulkan_survey(found, &error);
    if (count == 0) {
        devices[0] = (gr_stage_device){.name = "vulkan:0", .gpu = true};
        snprintf(devices[0].unavailable, sizeof devices[0].unavailable, "%.255s", error.message);
        return 1;
    }

    count = count < GR_MAX_STAGE_DEVICES ? count : GR_MAX_STAGE_DEVICES;
    bool has_gpu = false; // the survey lists them before any CPU
    for (int i = 0; i < count; i++) {
        gr_stage_device *device = &devices[i];
        bool emulated = found[i].kind == GR_VULKAN_CPU;
        *device =
            (gr_stage_device){.gpu = true, .emulated = emulated, .spare = emulated && has_gpu};
        snprintf(device->name, sizeof device->name, "vulkan:%d", i);
        snprintf(device->model, sizeof device->model, "%.95s", found[i].model);
        snprintf(device->driver, sizeof device->driver, "%.63s", found[i].driver);
        device->count = emulated ? read_counters : NULL;
        if (found[i].lacks)
            snprintf(device->unavailable, sizeof device->unavailable,
                     "%.95s lacks %.100s; a newer driver may have it", found[i].model,
                     found[i].lacks);
        has_gpu = has_gpu || (!emulated && !found[i].lacks);
    }
    return count;
}

gr_gpu_device *gr_vulkan_stage_open(const char *name, gr_error *error) {
    for (int number = 0; number < GR_MAX_STAGE_DEVICES; number++) {
        char candidate[32];
        snprintf(candidate, sizeof candidate, "vulkan:%d", number);
        if (strcmp(candidate, name) == 0)
            return (gr_gpu_device *)gr_vulkan_open(number, error);
    }
    gr_fail(error, GR_INVALID, "'%s' is none of vulkan:0 to vulkan:%d", name,
            GR_MAX_STAGE_DEVICES - 1);
    return NULL;
}
