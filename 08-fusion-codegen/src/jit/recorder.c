// Hands out buffers with no memory behind them, and keeps the instructions until a result is
// needed. By then it has seen which buffers were released again, and so which results nobody wants.
#include "jit/recorder.h"

#include "base/alloc.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_TRACE = 8192, MOST_IDLE_KERNELS = 256 };
static const size_t most_held_bytes = (size_t)256 << 20;
// A request this large may well be refused, and the caller should hear of that at once. Anything
// less could be a temporary that is never stored, such as a batch's logits in f32.
static const size_t doubtful_bytes = (size_t)1 << 36;

static gr_recorder *recorder(gr_backend *backend) {
    return (gr_recorder *)backend;
}

// ---- Buffers

static gr_virtual *new_buffer(gr_recorder *self, size_t bytes, gr_error *error) {
    gr_virtual *buffer = gr_slab_take(&self->virtuals);
    if (buffer)
        *buffer = (gr_virtual){.bytes = bytes, .holders = 1, .number = GR_NONE};
    else
        gr_no_memory(error);
    return buffer;
}

bool gr_make_real(gr_recorder *self, gr_virtual *buffer, gr_error *error) {
    gr_backend *device = self->backend.inner;
    if (!buffer->real)
        buffer->real = device->ops->allocate(device, buffer->bytes, error);
    return buffer->real != NULL;
}

gr_buffer *gr_device_buffer(gr_backend *backend, gr_buffer *buffer, gr_error *error) {
    if (!gr_recorder_of(backend))
        return buffer;
    return gr_make_real(recorder(backend), (gr_virtual *)buffer, error)
               ? ((gr_virtual *)buffer)->real
               : NULL;
}

void gr_let_go(gr_recorder *self, gr_virtual *buffer) {
    if (--buffer->holders > 0)
        return;
    if (buffer->real && !buffer->passed_on)
        self->backend.inner->ops->release(self->backend.inner, buffer->real);
    gr_slab_give(&self->virtuals, buffer);
}

static gr_buffer *allocate(gr_backend *backend, size_t bytes, gr_error *error) {
    gr_virtual *buffer = new_buffer(recorder(backend), bytes, error);
    if (buffer && bytes >= doubtful_bytes && !gr_make_real(recorder(backend), buffer, error)) {
        gr_let_go(recorder(backend), buffer);
        return NULL;
    }
    return (gr_buffer *)buffer;
}

static void release(gr_backend *backend, gr_buffer *handle) {
    gr_virtual *buffer = (gr_virtual *)handle;
    buffer->released = true;
    if (buffer->real && buffer->number != GR_NONE)
        recorder(backend)->held_bytes += buffer->bytes;
    gr_let_go(recorder(backend), buffer);
}

// ---- The trace

void gr_drop_trace(gr_recorder *self) {
    for (int i = 0; i < self->trace.buffer_count; i++) {
        self->buffers[i]->number = GR_NONE;
        gr_let_go(self, self->buffers[i]);
    }
    gr_trace spare = self->trace;
    if (self->trace.sealed) {
        spare = self->last;
        self->last = self->trace;
    }
    self->trace = (gr_trace){.words = spare.words, .capacity = spare.capacity};
    self->held_bytes = 0;
}

static bool refuse_in_capture(const char *what, gr_error *error) {
    return gr_fail(error, GR_INVALID, "a step that is being captured cannot %s", what);
}

// Runs the trace, which a capture cannot allow.
static bool catch_up(gr_recorder *self, const char *reason, gr_error *error) {
    return self->backend.capturing ? refuse_in_capture(reason, error) : gr_run_trace(self, error);
}

// The buffer of each operand, or NULL.
static void list_buffers(const gr_instruction *work, gr_virtual **buffers) {
    if (work->kind == GR_COMPOUND) {
        for (int i = 0; i < GR_COMPOUND_OPERANDS; i++) {
            const gr_view *view = gr_compound_view(work->compound, i);
            buffers[i] = view ? (gr_virtual *)view->buffer : NULL;
        }
        return;
    }
    for (int i = 0; i < GR_MAX_INPUTS; i++)
        buffers[i] = i < work->inputs ? (gr_virtual *)work->in[i].buffer : NULL;
    buffers[GR_OUT] = (gr_virtual *)work->out.buffer;
    buffers[GR_FAULT] = gr_is_indexed(work) ? (gr_virtual *)work->indexed.fault : NULL;
}

static bool run_at_once(gr_recorder *self, gr_instruction work, gr_virtual *const *buffers,
                        gr_error *error) {
    gr_compound own; // the caller's keeps its buffers
    if (work.kind == GR_COMPOUND) {
        own = *work.compound;
        work.compound = &own;
    }
    for (int i = 0; i < gr_operand_count(&work); i++) {
        if (buffers[i] && !gr_make_real(self, buffers[i], error))
            return false;
        if (buffers[i])
            *gr_buffer_of(&work, i) = buffers[i]->real;
    }
    self->launches++;
    return self->backend.inner->ops->run(self->backend.inner, &work, error);
}

static inline bool append_operands(gr_recorder *self, const gr_instruction *work,
                                   gr_virtual *const *buffers, int count, gr_error *error) {
    size_t needed = (size_t)self->trace.buffer_count + (size_t)count;
    if (needed > self->buffer_capacity) {
        void *grown =
            gr_grow((void *)self->buffers, &self->buffer_capacity, needed, sizeof(gr_virtual *));
        if (!grown)
            return gr_no_memory(error);
        self->buffers = (gr_virtual **)grown;
    }
    int numbers[GR_COMPOUND_OPERANDS];
    for (int i = 0; i < count; i++) {
        gr_virtual *buffer = buffers[i];
        if (buffer && buffer->number == GR_NONE) {
            self->buffers[buffer->number = self->trace.buffer_count++] = buffer;
            buffer->holders++;
        }
        numbers[i] = buffer ? buffer->number : GR_NONE;
    }
    for (int i = 0; i < count; i++)
        if (buffers[i])
            buffers[i]->successor = self->trace.buffer_count;
    return gr_trace_append(&self->trace, work, numbers) || gr_no_memory(error);
}

// With a constant count, the compiler unrolls the loops that every primitive goes through.
static bool append(gr_recorder *self, const gr_instruction *work, gr_virtual *const *buffers,
                   gr_error *error) {
    return work->kind == GR_COMPOUND
               ? append_operands(self, work, buffers, GR_COMPOUND_OPERANDS, error)
               : append_operands(self, work, buffers, GR_OPERANDS, error);
}

static bool run(gr_backend *backend, const gr_instruction *work, gr_error *error) {
    gr_recorder *self = recorder(backend);
    gr_virtual *buffers[GR_COMPOUND_OPERANDS];
    list_buffers(work, buffers);
    // The caller may touch shared memory at any time, and two such buffers may be the same bytes.
    bool shared = false;
    for (int i = 0; i < gr_operand_count(work); i++)
        shared |= buffers[i] && buffers[i]->shared;
    bool refused = !backend->has_f64 && gr_uses_f64(work); // which the device should say now
    if (backend->capturing && !refused)
        return shared ? refuse_in_capture("use shared memory", error)
                      : append(self, work, buffers, error);
    if (shared || refused || !self->fuses)
        return (refused || gr_run_trace(self, error)) && run_at_once(self, *work, buffers, error);

    bool full = self->trace.length >= LONGEST_TRACE || self->held_bytes > most_held_bytes;
    return (!full || gr_run_trace(self, error)) && append(self, work, buffers, error);
}

// They join the trace however long it grows, even with fusion off, because a program gets all its
// memory before its first launch. The flush that follows comes before anyone can touch shared
// memory.
static bool run_together(gr_backend *backend, const gr_instruction *work, size_t count,
                         gr_error *error) {
    for (size_t i = 0; i < count; i++) {
        gr_virtual *buffers[GR_COMPOUND_OPERANDS];
        list_buffers(&work[i], buffers);
        if (backend->capturing ? run(backend, &work[i], error)
                               : append(recorder(backend), &work[i], buffers, error))
            continue;
        gr_drop_trace(recorder(backend));
        return false;
    }
    recorder(backend)->trace.together = (int)count;
    return true;
}

// One that the device declines arrives as the primitives of its definition, and those fuse.
static bool supports(gr_backend *backend, const gr_compound *compound) {
    gr_backend *device = backend->inner;
    return device->ops->supports && device->ops->supports(device, compound);
}

// ---- Calls that may have to wait for the trace

// A buffer that the trace has not touched can be filled ahead of it.
static bool upload(gr_backend *backend, gr_buffer *handle, size_t offset, const void *source,
                   size_t bytes, gr_error *error) {
    gr_virtual *buffer = (gr_virtual *)handle;
    return (buffer->number == GR_NONE ||
            catch_up(recorder(backend), "write from the host to a tensor that it has used",
                     error)) &&
           gr_make_real(recorder(backend), buffer, error) &&
           backend->inner->ops->upload(backend->inner, buffer->real, offset, source, bytes, error);
}

static bool download(gr_backend *backend, gr_buffer *handle, size_t offset, void *target,
                     size_t bytes, gr_error *error) {
    gr_virtual *buffer = (gr_virtual *)handle;
    return catch_up(recorder(backend), "read a value", error) &&
           gr_make_real(recorder(backend), buffer, error) &&
           backend->inner->ops->download(backend->inner, buffer->real, offset, target, bytes,
                                         error);
}

static bool flush(gr_backend *backend, gr_error *error) {
    gr_backend *device = backend->inner;
    return backend->capturing || (gr_run_trace(recorder(backend), error) &&
                                  (!device->ops->flush || device->ops->flush(device, error)));
}

static bool synchronize(gr_backend *backend, gr_error *error) {
    gr_backend *device = backend->inner;
    return catch_up(recorder(backend), "wait for the device", error) &&
           (!device->ops->synchronize || device->ops->synchronize(device, error));
}

// ---- Memory that is shared with the caller

static gr_buffer *keep_if_real(gr_backend *backend, gr_virtual *buffer) {
    if (buffer->real)
        return (gr_buffer *)buffer;
    gr_let_go(recorder(backend), buffer);
    return NULL;
}

static gr_buffer *wrap(gr_backend *backend, void *memory, size_t bytes, gr_error *error) {
    gr_virtual *buffer = new_buffer(recorder(backend), bytes, error);
    if (!buffer)
        return NULL;
    buffer->shared = true;
    buffer->real = backend->inner->ops->wrap(backend->inner, memory, bytes, error);
    return keep_if_real(backend, buffer);
}

static gr_buffer *wrap_constant(gr_backend *backend, gr_constant_memory memory, gr_error *error) {
    gr_virtual *buffer = new_buffer(recorder(backend), memory.bytes, error);
    if (!buffer)
        return NULL;
    buffer->constant = true;
    buffer->real = backend->inner->ops->wrap_constant(backend->inner, memory, error);
    return keep_if_real(backend, buffer);
}

static void *address(gr_backend *backend, gr_buffer *handle) {
    gr_virtual *buffer = (gr_virtual *)handle;
    return gr_make_real(recorder(backend), buffer, &(gr_error){0})
               ? backend->inner->ops->address(backend->inner, buffer->real)
               : NULL;
}

static void surrender(gr_backend *backend, gr_buffer *handle) {
    gr_virtual *buffer = (gr_virtual *)handle;
    buffer->shared = true;
    backend->inner->ops->surrender(backend->inner, buffer->real);
}

// ---- Opening and closing

static void close_recorder(gr_backend *backend) {
    gr_recorder *self = recorder(backend);
    gr_drop_trace(self);
    gr_disown_all(&self->replays);
    gr_forget_history(&self->history);
    gr_unload_kernels(self->launcher, gr_take_kernels(&self->library, GR_IDLE_KERNELS));
    backend->inner->ops->close(backend->inner);
    gr_close_launcher(self->launcher);
    gr_clear_profile(self);
    gr_clear_cost(self);
    gr_string_free(&self->report);
    gr_slab_destroy(&self->virtuals);
    gr_free(self->trace.words);
    gr_free(self->last.words);
    gr_free((void *)self->buffers);
    gr_free(self);
}

gr_recorder *gr_recorder_of(gr_backend *backend) {
    return backend && backend->ops->close == close_recorder ? recorder(backend) : NULL;
}

static gr_backend *open_over(gr_backend *device, gr_error *error) {
    gr_recorder *self = gr_alloc(1, sizeof *self);
    if (!self) {
        gr_no_memory(error);
        device->ops->close(device);
        return NULL;
    }
    self->ops = (gr_backend_ops){allocate,
                                 release,
                                 upload,
                                 download,
                                 run,
                                 flush,
                                 synchronize,
                                 close_recorder,
                                 .run_together = run_together,
                                 .supports = supports};
    if (device->ops->wrap)
        self->ops.wrap = wrap, self->ops.address = address, self->ops.surrender = surrender;
    if (device->ops->wrap_constant)
        self->ops.wrap_constant = wrap_constant;
    self->backend = *device;
    self->backend.ops = &self->ops;
    self->backend.inner = device;
    self->virtuals.record_size = sizeof(gr_virtual);
    self->most_idle_kernels = MOST_IDLE_KERNELS;

    const char *setting = getenv("GRADUS_FUSE");
    setting = setting && *setting ? setting : "1";
    self->generate_all = strcmp(setting, "all") == 0;
    self->compiles_at_once = self->generate_all || strcmp(setting, "always") == 0;
    self->fuses = self->compiles_at_once || strcmp(setting, "1") == 0;
    if (self->fuses || strcmp(setting, "0") == 0)
        self->launcher = gr_open_launcher(device, error);
    else
        gr_fail(error, GR_INVALID, "GRADUS_FUSE is \"%.32s\", but it must be 0, 1, always or all",
                setting);
    if (self->launcher)
        return &self->backend;
    close_recorder(&self->backend);
    return NULL;
}

const gr_driver gr_fused_driver = {.name = "fused", .open_over = open_over};
