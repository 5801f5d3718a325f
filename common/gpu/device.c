// What every API's calls have around them: the pool, and the checks of ranges and of the device.
#include "gpu/device.h"

#include "base/alloc.h"

void gr_gpu_start(gr_gpu_device *device, const gr_gpu_calls *calls) {
    device->calls = device->api = calls;
    device->most_iterations = INT64_MAX;
    device->pool.owner = device;
    device->pool.create = calls->create_buffer;
    device->pool.destroy = calls->destroy_buffer;
}

bool gr_gpu_alive(const gr_gpu_device *device, gr_error *error) {
    return device->failure.status == GR_OK ||
           gr_fail(error, GR_DEVICE, "%s: %s", device->name, device->failure.message);
}

bool gr_gpu_synchronize(gr_gpu_device *device, gr_error *error) {
    return gr_gpu_alive(device, error) && device->calls->synchronize(device, error);
}

// Whatever uses a buffer next runs after its last user, so the pool may hand it out again at once.
gr_gpu_buffer *gr_gpu_allocate(gr_gpu_device *device, size_t bytes, gr_error *error) {
    if (!gr_gpu_alive(device, error))
        return NULL;
    return (gr_gpu_buffer *)gr_pool_take(&device->pool, bytes ? bytes : 1, error);
}

void gr_gpu_release(gr_gpu_device *device, gr_gpu_buffer *buffer) {
    if (buffer)
        gr_pool_give(&device->pool, &buffer->block);
}

gr_gpu_span gr_gpu_span_of(const gr_view *view, bool written) {
    if (!view->buffer)
        return (gr_gpu_span){0};
    int64_t last = 0;
    for (int axis = 0; axis < view->shape.rank; axis++)
        last += (view->shape.sizes[axis] - 1) * view->strides[axis];
    return (gr_gpu_span){(gr_gpu_buffer *)view->buffer,
                         gr_gpu_bytes_of(view->dtype, view->format, view->offset),
                         gr_gpu_bytes_of(view->dtype, view->format, last + 1), written};
}

bool gr_gpu_within(const gr_gpu_buffer *buffer, size_t offset, size_t bytes, gr_error *error) {
    size_t size = buffer->block.bytes;
    return (offset <= size && bytes <= size - offset) ||
           gr_fail(error, GR_INVALID, "%zu bytes at offset %zu lie outside a buffer of %zu", bytes,
                   offset, size);
}

bool gr_gpu_upload(gr_gpu_device *device, gr_gpu_buffer *buffer, size_t offset, const void *source,
                   size_t bytes, gr_error *error) {
    return gr_gpu_alive(device, error) && gr_gpu_within(buffer, offset, bytes, error) &&
           device->calls->upload(device, buffer, offset, source, bytes, error);
}

bool gr_gpu_download(gr_gpu_device *device, gr_gpu_buffer *buffer, size_t offset, void *target,
                     size_t bytes, gr_error *error) {
    return gr_gpu_alive(device, error) && gr_gpu_within(buffer, offset, bytes, error) &&
           device->calls->download(device, buffer, offset, target, bytes, error);
}

bool gr_gpu_copy(gr_gpu_device *device, gr_gpu_buffer *target, size_t target_offset,
                 gr_gpu_buffer *source, size_t source_offset, size_t bytes, gr_error *error) {
    if (!gr_gpu_alive(device, error) || !gr_gpu_within(target, target_offset, bytes, error) ||
        !gr_gpu_within(source, source_offset, bytes, error))
        return false;
    if (bytes == 0 || (target == source && target_offset == source_offset))
        return true;
    if (target == source && target_offset < source_offset + bytes &&
        source_offset < target_offset + bytes)
        return gr_fail(error, GR_INVALID, "the source and the target of a copy overlap");
    return device->calls->copy(device, target, target_offset, source, source_offset, bytes, error);
}

bool gr_gpu_dispatch(gr_gpu_device *device, const gr_gpu_work *work, gr_error *error) {
    return gr_gpu_alive(device, error) && device->calls->dispatch(device, work, error);
}

struct gr_gpu_recording {
    void *commands;  // the API's
    gr_pool scratch; // which each replay uses again, and so no other work may have
};

gr_gpu_recording *gr_gpu_record(gr_gpu_device *device, int64_t count, gr_gpu_task *task,
                                void *context, gr_error *error) {
    gr_gpu_recording *recording = gr_alloc(1, sizeof *recording);
    if (!recording) {
        gr_no_memory(error);
        return NULL;
    }
    gr_pool_start_own(&recording->scratch, &device->pool);
    gr_pool_swap(&device->pool, &recording->scratch);
    recording->commands = device->calls->record(device, count, task, context, error);
    gr_pool_swap(&device->pool, &recording->scratch);
    if (recording->commands)
        return recording;
    gr_gpu_forget(device, recording);
    return NULL;
}

bool gr_gpu_replay(gr_gpu_device *device, const gr_gpu_recording *recording, gr_error *error) {
    return gr_gpu_alive(device, error) && device->calls->replay(device, recording->commands, error);
}

void gr_gpu_forget(gr_gpu_device *device, gr_gpu_recording *recording) {
    if (recording->commands)
        device->calls->forget(device, recording->commands);
    recording->scratch.pinned = false;
    gr_pool_trim(&recording->scratch);
    gr_free(recording);
}

bool gr_gpu_start_clock(gr_gpu_device *device, gr_error *error) {
    device->clock_runs = gr_gpu_alive(device, error) && device->calls->start_clock(device, error);
    return device->clock_runs;
}

bool gr_gpu_stop_clock(gr_gpu_device *device, double *seconds, gr_error *error) {
    if (!device->clock_runs)
        return gr_fail(error, GR_INVALID, "the clock of %s was not started", device->name);
    device->clock_runs = false;
    return device->calls->stop_clock(device, seconds, error);
}
