// Puts a device's layers together, and hands each call of the table to its layer.
#include "base/alloc.h"
#include "device/dispatch.h"
#include "device/probe.h"
#include "device/recording.h"
#include "device/timestamps.h"
#include "device/transfer.h"

typedef struct layers {
    gr_vulkan_logical logical;
    gr_vulkan_pipelines pipelines;
    gr_vulkan_commands commands;
    gr_vulkan_memory memory;
    gr_vulkan_clock clock;
} layers;

static layers *layers_of(void *device) {
    return device;
}

gr_vulkan_device *gr_vulkan_open(int number, gr_error *error) {
    layers *self = gr_alloc(1, sizeof *self);
    if (!self) {
        gr_fail(error, GR_NO_MEMORY, "the host is out of memory");
        return NULL;
    }
    gr_vulkan_logical *logical = self->pipelines.logical = self->commands.logical = &self->logical;
    self->memory = (gr_vulkan_memory){logical, &self->commands, NULL};
    self->clock = (gr_vulkan_clock){logical, &self->commands, VK_NULL_HANDLE};
    gr_vulkan_device *device = &logical->device;
    gr_gpu_start(&device->gpu, &gr_vulkan_calls);
    if (!gr_vulkan_open_logical(logical, number, error) ||
        !gr_vulkan_open_commands(&self->commands, error) ||
        !gr_vulkan_open_pipelines(&self->pipelines, error) ||
        !gr_vulkan_open_clock(&self->clock, error) || !gr_vulkan_probe_loops(device, error)) {
        gr_vulkan_close(device);
        return NULL;
    }
    device->gpu.counts = (gr_gpu_counts){0};
    return device;
}

void gr_vulkan_close(gr_vulkan_device *device) {
    layers *self = layers_of(device);
    if (!self)
        return;
    if (self->logical.handle) {
        gr_error ignored = {0}; // a device that has failed is closed like any other
        gr_vulkan_wait_for(&self->commands, self->commands.begun, &ignored);
        self->logical.vk->DeviceWaitIdle(self->logical.handle);
        gr_vulkan_close_clock(&self->clock);
        gr_vulkan_close_memory(&self->memory);
        gr_vulkan_close_commands(&self->commands);
        gr_vulkan_close_pipelines(&self->pipelines);
    }
    gr_vulkan_close_logical(&self->logical);
    gr_free(self);
}

static gr_pool_block *create_buffer(void *gpu, size_t bytes, gr_error *error) {
    return gr_vulkan_create_buffer(&layers_of(gpu)->memory, bytes, error);
}

static void destroy_buffer(void *gpu, gr_pool_block *block) {
    gr_vulkan_destroy_buffer(&layers_of(gpu)->memory, block);
}

static bool upload(gr_gpu_device *gpu, gr_gpu_buffer *buffer, size_t offset, const void *source,
                   size_t bytes, gr_error *error) {
    return gr_vulkan_upload(&layers_of(gpu)->commands, gr_vulkan_buffer_of(buffer), offset, source,
                            bytes, error);
}

static bool download(gr_gpu_device *gpu, gr_gpu_buffer *buffer, size_t offset, void *target,
                     size_t bytes, gr_error *error) {
    return gr_vulkan_download(&layers_of(gpu)->commands, gr_vulkan_buffer_of(buffer), offset,
                              target, bytes, error);
}

static bool copy(gr_gpu_device *gpu, gr_gpu_buffer *target, size_t target_offset,
                 gr_gpu_buffer *source, size_t source_offset, size_t bytes, gr_error *error) {
    return gr_vulkan_copy(&layers_of(gpu)->commands, gr_vulkan_buffer_of(target), target_offset,
                          gr_vulkan_buffer_of(source), source_offset, bytes, error);
}

static bool dispatch(gr_gpu_device *gpu, const gr_gpu_work *work, gr_error *error) {
    return gr_vulkan_dispatch(&layers_of(gpu)->commands, &layers_of(gpu)->pipelines, work, error);
}

static bool is_far(gr_gpu_device *gpu, const gr_gpu_work *work) {
    return gr_vulkan_is_far(&layers_of(gpu)->logical, work);
}

static void unload(gr_gpu_device *gpu, const unsigned char *spirv) {
    gr_vulkan_destroy_pipelines(&layers_of(gpu)->pipelines, spirv);
}

static bool synchronize(gr_gpu_device *gpu, gr_error *error) {
    return gr_vulkan_wait_for_all(&layers_of(gpu)->commands, error);
}

static void *record(gr_gpu_device *gpu, int64_t count, gr_gpu_task *task, void *context,
                    gr_error *error) {
    return gr_vulkan_record_for_replay(&layers_of(gpu)->commands, count, task, context, error);
}

static bool replay(gr_gpu_device *gpu, void *recording, gr_error *error) {
    return gr_vulkan_replay(&layers_of(gpu)->commands, recording, error);
}

static void forget(gr_gpu_device *gpu, void *recording) {
    gr_vulkan_forget(&layers_of(gpu)->commands, recording);
}

static bool start_clock(gr_gpu_device *gpu, gr_error *error) {
    return gr_vulkan_start_clock(&layers_of(gpu)->clock, error);
}

static bool stop_clock(gr_gpu_device *gpu, double *seconds, gr_error *error) {
    return gr_vulkan_stop_clock(&layers_of(gpu)->clock, seconds, error);
}

static void close_device(gr_gpu_device *gpu) {
    gr_vulkan_close((gr_vulkan_device *)gpu);
}

const gr_gpu_calls gr_vulkan_calls = {.create_buffer = create_buffer,
                                      .destroy_buffer = destroy_buffer,
                                      .upload = upload,
                                      .download = download,
                                      .copy = copy,
                                      .dispatch = dispatch,
                                      .is_far = is_far,
                                      .unload = unload,
                                      .synchronize = synchronize,
                                      .record = record,
                                      .replay = replay,
                                      .forget = forget,
                                      .start_clock = start_clock,
                                      .stop_clock = stop_clock,
                                      .close = close_device};
