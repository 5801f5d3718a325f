// Opening and closing a device.
#include "base/alloc.h"
#include "cuda/state.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OLDEST_ARCHITECTURE = 75 }; // what the PTX is compiled for

// The N of "<family>:N", 0 for the family's name alone, or −1.
static long number_in(const char *name, const char *family) {
    size_t length = strlen(family);
    if (strncmp(name, family, length) != 0)
        return -1;
    if (name[length] == '\0')
        return 0;
    if (name[length] != ':' || !isdigit((unsigned char)name[length + 1]))
        return -1;
    char *end;
    long number = strtol(name + length + 1, &end, 10);
    return *end == '\0' ? number : -1;
}

static bool find_device(gr_cuda_state *state, const char *name, gr_error *error) {
    const char *family = number_in(name, "gpusim") >= 0 ? "gpusim" : "cuda";
    long number = number_in(name, family);
    if (number < 0)
        return gr_fail(error, GR_DEVICE, "unknown device \"%.64s\"; expected cuda:N or gpusim:N",
                       name);
    if (!gr_cuda_load(family, &state->api, error))
        return false;
    int count = state->api.device_count;
    if (number >= count)
        return gr_fail(error, GR_DEVICE, "there is no such device: the driver has %d, up to %s:%d",
                       count, family, count - 1);

    gr_cuda_device *device = &state->device;
    device->api = &state->api;
    device->emulated = state->api.emulated;
    snprintf(device->name, sizeof device->name, "%s:%d", family, (int)number);
    return GR_CUDA_CALL(device->api, error, cuDeviceGet, &device->handle, (int)number);
}

static bool describe(gr_cuda_device *device, gr_error *error) {
    int major = 0, minor = 0;
    const struct {
        CUdevice_attribute attribute;
        int *value;
    } questions[] = {
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor},
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &device->multiprocessors},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &device->shared_bytes_limit},
    };
    for (size_t i = 0; i < sizeof questions / sizeof *questions; i++)
        if (!GR_CUDA_CALL(device->api, error, cuDeviceGetAttribute, questions[i].value,
                          questions[i].attribute, device->handle))
            return false;
    if (!GR_CUDA_CALL(device->api, error, cuDeviceGetName, device->model, sizeof device->model,
                      device->handle))
        return false;
    device->architecture = 10 * major + minor;
    return device->architecture >= OLDEST_ARCHITECTURE ||
           gr_fail(error, GR_DEVICE, "%s has compute capability %d.%d, and the kernels need 7.5",
                   device->model, major, minor);
}

// The primary context is the one that the process's other CUDA libraries use too.
static bool start(gr_cuda_device *device, gr_error *error) {
    const gr_cuda_api *api = device->api;
    return GR_CUDA_MAKE(api, error, cuDevicePrimaryCtxRetain, &device->context, device->handle) &&
           gr_cuda_enter(device, error) &&
           GR_CUDA_MAKE(api, error, cuStreamCreate, &device->stream, CU_STREAM_NON_BLOCKING) &&
           gr_cuda_open_memory(device, error);
}

gr_cuda_device *gr_cuda_open(const char *name, gr_error *error) {
    gr_cuda_state *state = gr_alloc(1, sizeof *state);
    if (!state) {
        gr_fail(error, GR_NO_MEMORY, "out of memory");
        return NULL;
    }
    gr_cuda_device *device = &state->device;
    if (find_device(state, name, error) && describe(device, error) && start(device, error))
        return device;
    gr_cuda_close(device);
    return NULL;
}

void gr_cuda_close(gr_cuda_device *device) {
    if (device && device->stream) {
        gr_cuda_synchronize(device, &(gr_error){0});
        gr_cuda_unload_kernels(device);
        gr_cuda_close_memory(device);
        device->api->cuStreamDestroy(device->stream);
    }
    if (device && device->context)
        device->api->cuDevicePrimaryCtxRelease(device->handle);
    gr_free(device);
}

bool gr_cuda_enter(gr_cuda_device *device, gr_error *error) {
    return GR_CUDA_CALL(device->api, error, cuCtxSetCurrent, device->context);
}

bool gr_cuda_synchronize(gr_cuda_device *device, gr_error *error) {
    return gr_cuda_enter(device, error) &&
           GR_CUDA_CALL(device->api, error, cuStreamSynchronize, device->stream);
}
