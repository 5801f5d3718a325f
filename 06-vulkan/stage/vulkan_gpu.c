// The harness's GPU calls, on a Vulkan device.
#include "vulkan_gpu.h"

#include <stdio.h>
#include <string.h>

static gr_vulkan_device *device_of(gr_gpu *gpu) {
    return ((gr_vulkan_gpu *)gpu)->device;
}

static void *allocate(gr_gpu *gpu, size_t bytes, gr_error *error) {
    return gr_vulkan_allocate(device_of(gpu), bytes, error);
}

static void release(gr_gpu *gpu, void *buffer) {
    gr_vulkan_release(device_of(gpu), buffer);
}

static bool upload(gr_gpu *gpu, gr_gpu_array target, const void *source, size_t bytes,
                   gr_error *error) {
    return gr_vulkan_upload(device_of(gpu), target.buffer, target.offset, source, bytes, error);
}

static bool download(gr_gpu *gpu, void *target, gr_gpu_array source, size_t bytes,
                     gr_error *error) {
    return gr_vulkan_download(device_of(gpu), source.buffer, source.offset, target, bytes, error);
}

static bool synchronize(gr_gpu *gpu, gr_error *error) {
    return gr_vulkan_synchronize(device_of(gpu), error);
}

static bool start_clock(gr_gpu *gpu, gr_error *error) {
    return gr_vulkan_start_clock(device_of(gpu), error);
}

static bool stop_clock(gr_gpu *gpu, double *seconds, gr_error *error) {
    return gr_vulkan_stop_clock(device_of(gpu), seconds, error);
}

static gr_vulkan_gpu *open_once(gr_vulkan_gpu *self, int number, gr_error *error) {
    if (self->device)
        return self;
    self->gpu = (gr_gpu){.allocate = allocate,
                         .release = release,
                         .upload = upload,
                         .download = download,
                         .synchronize = synchronize,
                         .start_clock = start_clock,
                         .stop_clock = stop_clock};
    self->device = gr_vulkan_open(number, error);
    return self->device ? self : NULL;
}

gr_vulkan_gpu *gr_vulkan_gpu_named(gr_vulkan_gpus *gpus, const char *name, gr_error *error) {
    for (int number = 0; number < GR_MAX_STAGE_DEVICES; number++) {
        char candidate[32];
        snprintf(candidate, sizeof candidate, "vulkan:%d", number);
        if (strcmp(candidate, name) == 0)
            return open_once(&gpus->items[number], number, error);
    }
    gr_fail(error, GR_INVALID, "'%s' is none of vulkan:0 to vulkan:%d", name,
            GR_MAX_STAGE_DEVICES - 1);
    return NULL;
}

gr_vulkan_gemm gr_vulkan_gemm_of(const gr_gemm_problem *p, const gr_gpu_array *arrays) {
    gr_vulkan_gemm problem = {.m = p->m, .n = p->n, .k = p->k, .alpha = p->alpha, .beta = p->beta};
    for (int i = 0; i < 3; i++) {
        problem.buffers[i] = arrays[i].buffer;
        problem.offsets[i] = arrays[i].offset;
    }
    return problem;
}
