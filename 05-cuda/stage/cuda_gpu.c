// The harness's GPU calls, on the driver API.
#include "cuda_gpu.h"

#include <string.h>

static gr_cuda_device *device_of(gr_gpu *gpu) {
    return ((gr_cuda_gpu *)gpu)->device;
}

CUdeviceptr gr_cuda_address(gr_gpu_array array) {
    return ((const gr_cuda_buffer *)array.buffer)->address + array.offset;
}

static void *allocate(gr_gpu *gpu, size_t bytes, gr_error *error) {
    return gr_cuda_allocate(device_of(gpu), bytes, error);
}

static void release(gr_gpu *gpu, void *buffer) {
    gr_cuda_release(device_of(gpu), buffer);
}

static bool upload(gr_gpu *gpu, gr_gpu_array target, const void *source, size_t bytes,
                   gr_error *error) {
    return gr_cuda_upload(device_of(gpu), gr_cuda_address(target), source, bytes, error);
}

static bool download(gr_gpu *gpu, void *target, gr_gpu_array source, size_t bytes,
                     gr_error *error) {
    return gr_cuda_download(device_of(gpu), target, gr_cuda_address(source), bytes, error);
}

static bool synchronize(gr_gpu *gpu, gr_error *error) {
    return gr_cuda_synchronize(device_of(gpu), error);
}

// The device stamps an event with the time when the stream reaches it.
static bool record(gr_cuda_device *device, CUevent *event, gr_error *error) {
    return gr_cuda_enter(device, error) &&
           (*event || GR_CUDA_CALL(device->api, error, cuEventCreate, event, CU_EVENT_DEFAULT)) &&
           GR_CUDA_CALL(device->api, error, cuEventRecord, *event, device->stream);
}

static bool start_clock(gr_gpu *gpu, gr_error *error) {
    return record(device_of(gpu), &((gr_cuda_gpu *)gpu)->start, error);
}

static bool stop_clock(gr_gpu *gpu, double *seconds, gr_error *error) {
    gr_cuda_gpu *self = (gr_cuda_gpu *)gpu;
    const gr_cuda_api *api = self->device->api;
    float milliseconds = 0;
    bool ok = record(self->device, &self->stop, error) &&
              GR_CUDA_CALL(api, error, cuEventSynchronize, self->stop) &&
              GR_CUDA_CALL(api, error, cuEventElapsedTime, &milliseconds, self->start, self->stop);
    *seconds = 1e-3 * milliseconds;
    return ok;
}

gr_cuda_gpu *gr_cuda_gpu_named(gr_cuda_gpus *gpus, const char *name, gr_error *error) {
    for (int i = 0; i < gpus->count; i++)
        if (strcmp(gpus->items[i].device->name, name) == 0)
            return &gpus->items[i];
    if (gpus->count == GR_MAX_STAGE_DEVICES) {
        gr_fail(error, GR_UNSUPPORTED, "a stage holds up to %d devices", GR_MAX_STAGE_DEVICES);
        return NULL;
    }
    gr_cuda_device *device = gr_cuda_open(name, error);
    if (!device)
        return NULL;
    gr_cuda_gpu *self = &gpus->items[gpus->count++];
    self->device = device;
    self->gpu = (gr_gpu){.allocate = allocate,
                         .release = release,
                         .upload = upload,
                         .download = download,
                         .synchronize = synchronize,
                         .start_clock = start_clock,
                         .stop_clock = stop_clock};
    return self;
}
