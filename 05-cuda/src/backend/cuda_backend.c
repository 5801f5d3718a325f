// Opens the `cuda` back end: a CUDA device, and the table of kernels.
#include "backend/cuda_backend.h"

#include <stdio.h>

gr_cuda_device *gr_cuda_device_of(gr_backend *backend) {
    gr_gpu_device *device = gr_gpu_device_of(backend);
    return device && device->api == &gr_cuda_calls ? (gr_cuda_device *)device : NULL;
}

static gr_backend *open_backend(const char *family, int number, gr_error *error) {
    char name[32];
    snprintf(name, sizeof name, "%s:%d", family, number);
    gr_cuda_device *device = gr_cuda_open(name, error);
    gr_backend *backend =
        device ? gr_gpu_open_backend(&device->gpu, &gr_cuda_kernels, error) : NULL;
    if (backend)
        snprintf(backend->description, sizeof backend->description, "%s, %d multiprocessors",
                 device->gpu.model, device->multiprocessors);
    return backend;
}

static gr_backend *open_cuda(int number, gr_error *error) {
    return open_backend("cuda", number, error);
}

static gr_backend *open_gpusim(int number, gr_error *error) {
    return open_backend("gpusim", number, error);
}

static void survey(gr_preference preferences[GR_MOST_DEVICES]) {
    int count = gr_cuda_count_devices("cuda", &(gr_error){0});
    for (int number = 0; number < count && number < GR_MOST_DEVICES; number++)
        preferences[number] = GR_PREFER_CUDA;
}

const gr_driver gr_cuda_driver = {.name = "cuda",
                                  .preference = GR_PREFER_CUDA,
                                  .numbered = true,
                                  .open = open_cuda,
                                  .survey = survey};
const gr_driver gr_gpusim_driver = {
    .name = "gpusim", .preference = GR_PREFER_NEVER, .numbered = true, .open = open_gpusim};
