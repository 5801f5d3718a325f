// Moves bytes to, from and within the device. The host writes a mapped buffer directly, and reads
// it so if it is cached. Anything else is staged: the bytes pass through the batch's mapped memory,
// and the device copies.
#include "device/transfer.h"

#include <string.h>

enum {
    COPY_COST = 2 * GR_GPU_BYTE_COST, // of a byte
    FEW_BYTES = 4096, // even uncached, these are read sooner than a submission is made
};

static gr_vulkan_access touch(gr_vulkan_commands *commands, gr_vulkan_buffer *buffer, size_t offset,
                              size_t bytes) {
    buffer->last_batch = commands->begun;
    return (gr_vulkan_access){buffer->slab->handle, buffer->offset + offset, bytes, false};
}

// The batch for the next piece of a transfer, with `*staged` set to as much room as it can have.
static gr_vulkan_batch *stage(gr_vulkan_commands *commands, size_t bytes_left,
                              gr_vulkan_access *staged, gr_error *error) {
    size_t bytes = bytes_left < GR_VULKAN_STAGING_BYTES ? bytes_left : GR_VULKAN_STAGING_BYTES;
    gr_vulkan_batch *batch = gr_vulkan_record(commands, (int64_t)bytes * COPY_COST, bytes, error);
    if (batch)
        *staged =
            (gr_vulkan_access){batch->staging.slab->handle,
                               gr_vulkan_take(commands, &batch->staging, bytes), bytes, false};
    return batch;
}

static void record_copy(gr_vulkan_commands *commands, gr_vulkan_batch *batch,
                        gr_vulkan_access target, gr_vulkan_access source) {
    target.written = true;
    gr_vulkan_order(commands, batch, (gr_vulkan_access[]){target, source}, 2);
    VkBufferCopy region = {source.offset, target.offset, source.bytes};
    commands->logical->vk->CmdCopyBuffer(batch->commands, source.buffer, target.buffer, 1, &region);
}

bool gr_vulkan_upload(gr_vulkan_commands *commands, gr_vulkan_buffer *buffer, size_t offset,
                      const void *source, size_t bytes, gr_error *error) {
    // While recorded work has yet to use the buffer, even a mapped one must wait its turn. A replay
    // does not say which it uses.
    if (bytes && buffer->slab->mapped && buffer->last_batch <= commands->finished &&
        commands->last_replay <= commands->finished) {
        memcpy(buffer->slab->mapped + buffer->offset + offset, source, bytes);
        return true;
    }
    gr_vulkan_access staged = {0};
    for (size_t done = 0; done < bytes; done += staged.bytes) {
        gr_vulkan_batch *batch = stage(commands, bytes - done, &staged, error);
        if (!batch)
            return false;
        memcpy(batch->staging.slab->mapped + staged.offset, (const char *)source + done,
               staged.bytes);
        record_copy(commands, batch, touch(commands, buffer, offset + done, staged.bytes), staged);
    }
    return true;
}

// Staging helps only if its own memory is cached.
static bool reads_directly(const gr_vulkan_commands *commands, const gr_vulkan_slab *slab,
                           size_t bytes) {
    return slab->mapped &&
           (slab->cached || bytes <= FEW_BYTES || !commands->batches[0].staging.slab->cached);
}

bool gr_vulkan_download(gr_vulkan_commands *commands, gr_vulkan_buffer *buffer, size_t offset,
                        void *target, size_t bytes, gr_error *error) {
    if (bytes && reads_directly(commands, buffer->slab, bytes)) {
        if (!gr_vulkan_wait_for_all(commands, error))
            return false;
        memcpy(target, buffer->slab->mapped + buffer->offset + offset, bytes);
        return true;
    }
    gr_vulkan_access staged = {0};
    for (size_t done = 0; done < bytes; done += staged.bytes) {
        gr_vulkan_batch *batch = stage(commands, bytes - done, &staged, error);
        if (!batch)
            return false;
        record_copy(commands, batch, staged, touch(commands, buffer, offset + done, staged.bytes));
        if (!gr_vulkan_wait_for_all(commands, error))
            return false;
        memcpy((char *)target + done, batch->staging.slab->mapped + staged.offset, staged.bytes);
    }
    return true;
}

bool gr_vulkan_copy(gr_vulkan_commands *commands, gr_vulkan_buffer *target, size_t target_offset,
                    gr_vulkan_buffer *source, size_t source_offset, size_t bytes, gr_error *error) {
    size_t most = (size_t)gr_vulkan_piece(commands, (int64_t)bytes, COPY_COST);
    for (size_t done = 0; done < bytes; done += most) {
        size_t piece = bytes - done < most ? bytes - done : most;
        gr_vulkan_batch *batch = gr_vulkan_record(commands, (int64_t)piece * COPY_COST, 0, error);
        if (!batch)
            return false;
        record_copy(commands, batch, touch(commands, target, target_offset + done, piece),
                    touch(commands, source, source_offset + done, piece));
    }
    return true;
}
