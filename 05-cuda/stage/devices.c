// Lists the CUDA devices without opening any, and opens one by its name.
#include "cuda_gpu.h"

#include "gpusim.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The API tells only which CUDA a driver supports. Its release is in the name of its file, such as
// libcuda.so.580.65.06.
static void describe_driver(const gr_cuda_api *api, char *text, size_t size) {
    static const char STEM[] = "libcuda.so.";
    struct link_map *file;
    char path[PATH_MAX];
    const char *stem = NULL;
    if (dlinfo(api->library, RTLD_DI_LINKMAP, (void *)&file) == 0 && realpath(file->l_name, path))
        stem = strstr(path, STEM);
    const char *release =
        stem && strlen(stem) > strlen("libcuda.so.1.1") ? stem + strlen(STEM) : "NVIDIA";
    snprintf(text, size, "%.24s (CUDA %d.%d)", api->emulated ? "gpusim" : release,
             api->version / 1000, api->version % 1000 / 10);
}

static __typeof__(gpusimGetCounters) *get_counters;

static unsigned read_counters(uint64_t *totals) {
    gpusim_counters counted = {0};
    get_counters(NULL, &counted, sizeof counted);
    totals[GR_INSTRUCTIONS] = counted.warp_instructions;
    totals[GR_SECTORS] = counted.load_sectors + counted.store_sectors;
    totals[GR_BYTES_ASKED] = counted.load_bytes + counted.store_bytes;
    totals[GR_BANK_CONFLICTS] = counted.bank_conflicts;
    totals[GR_DIVERGENT_BRANCHES] = counted.divergent_branches;
    totals[GR_LAUNCHES] = counted.launches;
    return (1U << (GR_LAUNCHES + 1)) - 1;
}

// Lists up to `most` devices of a family, or else its device 0 as unavailable.
static int list_family(const char *family, gr_stage_device *devices, int most) {
    gr_cuda_api api;
    gr_error error = {0};
    int count = gr_cuda_load(family, &api, &error) ? api.device_count : 1;
    count = count < most ? count : most;
    for (int i = 0; i < count; i++) {
        gr_stage_device *device = &devices[i];
        *device = (gr_stage_device){.gpu = true, .emulated = api.emulated};
        snprintf(device->name, sizeof device->name, "%s:%d", family, i);
        gr_error why = error;
        CUdevice handle;
        if (why.status == GR_OK && GR_CUDA_CALL(&api, &why, cuDeviceGet, &handle, i) &&
            GR_CUDA_CALL(&api, &why, cuDeviceGetName, device->model, sizeof device->model, handle))
            describe_driver(&api, device->driver, sizeof device->driver);
        else
            snprintf(device->unavailable, sizeof device->unavailable, "%.255s", why.message);
        if (why.status == GR_OK && api.emulated) {
            get_counters = (__typeof__(get_counters))gr_cuda_symbol(&api, "gpusimGetCounters");
            device->count = read_counters;
        }
        // To have no GPU is no fault, but one whose driver is too old should be heard of.
        device->spare = why.status != GR_OK && strcmp(family, "cuda") == 0 &&
                        (api.version == 0 || api.version >= CUDA_VERSION);
    }
    return count;
}

int gr_cuda_stage_devices(gr_stage_device *devices) {
    int count = list_family("cuda", devices, GR_MAX_STAGE_DEVICES - 1);
    list_family("gpusim", &devices[count], 1);
    devices[count].emulated = true;
    devices[count].spare = !devices[0].unavailable[0];
    return count + 1;
}

gr_gpu_device *gr_cuda_stage_open(const char *name, gr_error *error) {
    return (gr_gpu_device *)gr_cuda_open(name, error);
}
