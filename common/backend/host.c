// Buffers in host memory.
#include "backend/host.h"

#include "backend/pool.h"
#include "base/alloc.h"

#include <stdio.h>
#include <string.h>

typedef struct host_buffer {
    gr_pool_block block;
    char *memory;
    bool external;
    gr_constant_memory constant; // all zero, unless it wraps that
} host_buffer;

typedef struct host_backend {
    gr_backend backend;
    gr_backend_ops ops;
    gr_pool pool;
} host_backend;

gr_backend_ops *gr_host_ops(gr_backend *self) {
    return &((host_backend *)self)->ops;
}

void *gr_host_memory(const gr_buffer *buffer) {
    return ((const host_buffer *)buffer)->memory;
}

static gr_pool_block *create_block(void *owner, size_t bytes, gr_error *error) {
    (void)owner;
    host_buffer *buffer = gr_alloc(1, sizeof *buffer);
    char *memory = buffer ? gr_alloc_aligned(bytes, 1) : NULL;
    if (!memory) {
        gr_free(buffer);
        gr_fail(error, GR_NO_MEMORY, "out of host memory, asking for %zu bytes", bytes);
        return NULL;
    }
    buffer->memory = memory;
    return &buffer->block;
}

static void destroy_block(void *owner, gr_pool_block *block) {
    (void)owner;
    gr_free(((host_buffer *)block)->memory);
    gr_free(block);
}

static gr_buffer *allocate(gr_backend *self, size_t bytes, gr_error *error) {
    return (gr_buffer *)gr_pool_take(&((host_backend *)self)->pool, bytes, error);
}

static gr_buffer *wrap(gr_backend *self, void *memory, size_t bytes, gr_error *error) {
    (void)self;
    host_buffer *buffer = gr_alloc(1, sizeof *buffer);
    if (buffer)
        *buffer = (host_buffer){.block.bytes = bytes, .memory = memory, .external = true};
    else
        gr_fail(error, GR_NO_MEMORY, "out of host memory");
    return (gr_buffer *)buffer;
}

static gr_buffer *wrap_constant(gr_backend *self, gr_constant_memory memory, gr_error *error) {
    gr_buffer *buffer = wrap(self, (void *)memory.start, memory.bytes, error);
    if (buffer)
        ((host_buffer *)buffer)->constant = memory;
    return buffer;
}

static void release(gr_backend *self, gr_buffer *buffer) {
    const gr_constant_memory *constant = &((host_buffer *)buffer)->constant;
    if (constant->release)
        constant->release(constant->owner);
    if (((host_buffer *)buffer)->external)
        gr_free(buffer);
    else
        gr_pool_give(&((host_backend *)self)->pool, (gr_pool_block *)buffer);
}

static bool upload(gr_backend *self, gr_buffer *buffer, size_t offset, const void *source,
                   size_t bytes, gr_error *error) {
    (void)self, (void)error;
    memmove(((host_buffer *)buffer)->memory + offset, source, bytes);
    return true;
}

static bool download(gr_backend *self, gr_buffer *buffer, size_t offset, void *target, size_t bytes,
                     gr_error *error) {
    (void)self, (void)error;
    memmove(target, ((host_buffer *)buffer)->memory + offset, bytes);
    return true;
}

static void *address(gr_backend *self, gr_buffer *buffer) {
    (void)self;
    return gr_host_memory(buffer);
}

static void surrender(gr_backend *self, gr_buffer *buffer) {
    gr_pool_forget(&((host_backend *)self)->pool, (gr_pool_block *)buffer);
    ((host_buffer *)buffer)->external = true;
}

static void close_backend(gr_backend *self) {
    gr_pool_trim(&((host_backend *)self)->pool);
    gr_free(self);
}

gr_backend *gr_host_open(const char *name, const char *description, gr_host_run *run,
                         gr_error *error) {
    host_backend *self = gr_alloc(1, sizeof *self);
    if (!self) {
        gr_fail(error, GR_NO_MEMORY, "out of host memory");
        return NULL;
    }
    self->ops = (gr_backend_ops){.allocate = allocate,
                                 .release = release,
                                 .upload = upload,
                                 .download = download,
                                 .run = run,
                                 .close = close_backend,
                                 .wrap = wrap,
                                 .address = address,
                                 .surrender = surrender,
                                 .wrap_constant = wrap_constant};
    self->pool.create = create_block;
    self->pool.destroy = destroy_block;
    self->backend = (gr_backend){.ops = &self->ops, .has_f64 = true};
    snprintf(self->backend.name, sizeof self->backend.name, "%s", name);
    snprintf(self->backend.description, sizeof self->backend.description, "%s", description);
    return &self->backend;
}

static int32_t clamp_to_int32(int64_t value) {
    return value < INT32_MIN ? INT32_MIN : value > INT32_MAX ? INT32_MAX : (int32_t)value;
}

void gr_host_report_index(const gr_instruction *instruction, int64_t index, int64_t size) {
    gr_index_fault *fault = gr_host_memory(instruction->indexed.fault);
    *fault =
        (gr_index_fault){instruction->indexed.tag, clamp_to_int32(index), clamp_to_int32(size)};
}
