// Moves bytes to, from and within the device. The host reads and writes a mapped buffer directly.
// Any other is staged: the bytes pass through the batch's mapped memory, and the device copies.
#include "vulkan/state.h"

#include <string.h>

static gr_vulkan_access touch(gr_vulkan_state *state, gr_vulkan_buffer *buffer, size_t offset,
                              size_t bytes) {
    buffer->last_batch = state->commands.begun;
    return (gr_vulkan_access){buffer->slab->handle, buffer->offset + offset, bytes, false};
}

// The batch for the next piece of a transfer, with `*staged` set to as much room as it can have.
static gr_vulkan_batch *stage(gr_vulkan_state *state, size_t bytes_left, gr_vulkan_access *staged,
                              gr_error *error) {
    size_t bytes = bytes_left < GR_VULKAN_STAGING_BYTES ? bytes_left : GR_VULKAN_STAGING_BYTES;
    gr_vulkan_batch *batch = gr_vulkan_record(state, bytes, error);
    if (batch)
        *staged = (gr_vulkan_access){batch->staging.slab->handle,
                                     gr_vulkan_take(state, &batch->staging, bytes), bytes, false};
    return batch;
}

static void record_copy(gr_vulkan_state *state, gr_vulkan_batch *batch, gr_vulkan_access target,
                        gr_vulkan_access source) {
    target.written = true;
    gr_vulkan_order(state, batch, (gr_vulkan_access[]){target, source}, 2);
    VkBufferCopy region = {source.offset, target.offset, source.bytes};
    state->vk->CmdCopyBuffer(batch->commands, source.buffer, target.buffer, 1, &region);
}

bool gr_vulkan_upload(gr_vulkan_device *device, gr_vulkan_buffer *buffer, size_t offset,
                      const void *source, size_t bytes, gr_error *error) {
    gr_vulkan_state *state = gr_vulkan_state_of(device);
    if (!gr_vulkan_alive(state, error) || !gr_vulkan_within(buffer, offset, bytes, error))
        return false;
    // While recorded work has yet to use the buffer, even a mapped one must wait its turn. A replay
    // does not say which it uses.
    const gr_vulkan_commands *commands = &state->commands;
    if (bytes && buffer->slab->mapped && buffer->last_batch <= commands->finished &&
        commands->last_replay <= commands->finished) {
        memcpy(buffer->slab->mapped + buffer->offset + offset, source, bytes);
        return true;
    }
    gr_vulkan_access staged = {0};
    for (size_t done = 0; done < bytes; done += staged.bytes) {
        gr_vulkan_batch *batch = stage(state, bytes - done, &staged, error);
        if (!batch)
            return false;
        memcpy(batch->staging.slab->mapped + staged.offset, (const char *)source + done,
               staged.bytes);
        record_copy(state, batch, touch(state, buffer, offset + done, staged.bytes), staged);
    }
    return true;
}

bool gr_vulkan_download(gr_vulkan_device *device, gr_vulkan_buffer *buffer, size_t offset,
                        void *target, size_t bytes, gr_error *error) {
    gr_vulkan_state *state = gr_vulkan_state_of(device);
    if (!gr_vulkan_alive(state, error) || !gr_vulkan_within(buffer, offset, bytes, error))
        return false;
    if (bytes && buffer->slab->mapped) {
        if (!gr_vulkan_synchronize(device, error))
            return false;
        memcpy(target, buffer->slab->mapped + buffer->offset + offset, bytes);
        return true;
    }
    gr_vulkan_access staged = {0};
    for (size_t done = 0; done < bytes; done += staged.bytes) {
        gr_vulkan_batch *batch = stage(state, bytes - done, &staged, error);
        if (!batch)
            return false;
        record_copy(state, batch, staged, touch(state, buffer, offset + done, staged.bytes));
        if (!gr_vulkan_synchronize(device, error))
            return false;
        memcpy((char *)target + done, batch->staging.slab->mapped + staged.offset, staged.bytes);
    }
    return true;
}

bool gr_vulkan_copy(gr_vulkan_device *device, gr_vulkan_buffer *target, size_t target_offset,
                    gr_vulkan_buffer *source, size_t source_offset, size_t bytes, gr_error *error) {
    gr_vulkan_state *state = gr_vulkan_state_of(device);
    if (!gr_vulkan_alive(state, error) || !gr_vulkan_within(target, target_offset, bytes, error) ||
        !gr_vulkan_within(source, source_offset, bytes, error))
        return false;
    if (bytes == 0 || (target == source && target_offset == source_offset))
        return true;
    if (target == source && target_offset < source_offset + bytes &&
        source_offset < target_offset + bytes)
        return gr_fail(error, GR_INVALID, "the source and the target of a copy overlap");

    gr_vulkan_batch *batch = gr_vulkan_record(state, 0, error);
    if (batch)
        record_copy(state, batch, touch(state, target, target_offset, bytes),
                    touch(state, source, source_offset, bytes));
    return batch != NULL;
}
