// Opening and closing a device, and its table of calls.
#include "base/alloc.h"
#include "device/cuda_state.h"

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
    device->gpu.emulated = state->api.emulated;
    snprintf(device->gpu.name, sizeof device->gpu.name, "%s:%d", family, (int)number);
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
    if (!GR_CUDA_CALL(device->api, error, cuDeviceGetName, device->gpu.model,
                      sizeof device->gpu.model, device->handle))
        return false;
    device->architecture = 10 * major + minor;
    return device->architecture >= OLDEST_ARCHITECTURE ||
           gr_fail(error, GR_DEVICE, "%s has compute capability %d.%d, and the kernels need 7.5",
                   device->gpu.model, major, minor);
}

// The primary context is the one that the process's other CUDA libraries use too.
static bool start(gr_cuda_device *device, gr_error *error) {
    const gr_cuda_api *api = device->api;
    return GR_CUDA_MAKE(api, error, cuDevicePrimaryCtxRetain, &device->context, device->handle) &&
           gr_cuda_enter(device, error) &&
           gr_cuda_leave(device, GR_CUDA_MAKE(api, error, cuStreamCreate, &device->stream,
                                              CU_STREAM_NON_BLOCKING) &&
                                     gr_cuda_open_memory(device, error));
}

gr_cuda_device *gr_cuda_open(const char *name, gr_error *error) {
    gr_cuda_state *state = gr_alloc(1, sizeof *state);
    if (!state) {
        gr_fail(error, GR_NO_MEMORY, "out of memory");
        return NULL;
    }
    gr_cuda_device *device = &state->device;
    gr_gpu_start(&device->gpu, &gr_cuda_calls);
    if (find_device(state, name, error) && describe(device, error) && start(device, error))
        return device;
    gr_cuda_close(device);
    return NULL;
}

void gr_cuda_close(gr_cuda_device *device) {
    if (device && device->stream) {
        bool entered = gr_cuda_enter(device, &(gr_error){0});
        device->api->cuStreamSynchronize(device->stream);
        gr_cuda_unload_kernels(device);
        gr_cuda_close_memory(device);
        const gr_cuda_state *state = gr_cuda_state_of(device);
        if (state->started)
            device->api->cuEventDestroy(state->started);
        if (state->stopped)
            device->api->cuEventDestroy(state->stopped);
        device->api->cuStreamDestroy(device->stream);
        if (entered)
            gr_cuda_leave(device, true);
    }
    if (device && device->context)
        device->api->cuDevicePrimaryCtxRelease(device->handle);
    gr_free(device);
}

bool gr_cuda_enter(gr_cuda_device *device, gr_error *error) {
    return GR_CUDA_CALL(device->api, error, cuCtxPushCurrent, device->context);
}

bool gr_cuda_leave(gr_cuda_device *device, bool result) {
    CUcontext left;
    device->api->cuCtxPopCurrent(&left);
    return result;
}

static bool dispatch(gr_gpu_device *gpu, const gr_gpu_work *work, gr_error *error) {
    return gr_cuda_launch((gr_cuda_device *)gpu, work->kernel, work->grid, work->arguments, error);
}

static bool synchronize(gr_gpu_device *gpu, gr_error *error) {
    gr_cuda_device *device = (gr_cuda_device *)gpu;
    return GR_CUDA_CALL_ON(device, error, cuStreamSynchronize, device->stream);
}

// The device stamps an event with the time when the stream reaches it.
static bool stamp(gr_cuda_device *device, CUevent *event, gr_error *error) {
    const gr_cuda_api *api = device->api;
    return gr_cuda_enter(device, error) &&
           gr_cuda_leave(
               device,
               (*event || GR_CUDA_MAKE(api, error, cuEventCreate, event, CU_EVENT_DEFAULT)) &&
                   GR_CUDA_CALL(api, error, cuEventRecord, *event, device->stream));
}

static bool start_clock(gr_gpu_device *gpu, gr_error *error) {
    gr_cuda_state *state = (gr_cuda_state *)gpu;
    return stamp(&state->device, &state->started, error);
}

static bool stop_clock(gr_gpu_device *gpu, double *seconds, gr_error *error) {
    gr_cuda_state *state = (gr_cuda_state *)gpu;
    gr_cuda_device *device = &state->device;
    float milliseconds = 0;
    bool done = stamp(device, &state->stopped, error) &&
                GR_CUDA_CALL_ON(device, error, cuEventSynchronize, state->stopped) &&
                GR_CUDA_CALL_ON(device, error, cuEventElapsedTime, &milliseconds, state->started,
                                state->stopped);
    *seconds = 1e-3 * milliseconds;
    return done;
}

static void close_device(gr_gpu_device *gpu) {
    gr_cuda_close((gr_cuda_device *)gpu);
}

const gr_gpu_calls gr_cuda_calls = {.create_buffer = gr_cuda_create_buffer,
                                    .destroy_buffer = gr_cuda_destroy_buffer,
                                    .upload = gr_cuda_upload,
                                    .download = gr_cuda_download,
                                    .copy = gr_cuda_copy,
                                    .dispatch = dispatch,
                                    .unload = gr_cuda_unload,
                                    .synchronize = synchronize,
                                    .record = gr_cuda_record,
                                    .replay = gr_cuda_replay,
                                    .forget = gr_cuda_forget,
                                    .start_clock = start_clock,
                                    .stop_clock = stop_clock,
                                    .close = close_device};
