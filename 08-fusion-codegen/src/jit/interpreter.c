// Runs a trace that has no program, one instruction at a time in the device's own kernels. The
// results have the bits that the program would give, so it never matters which of the two ran.
#include "jit/recorder.h"

#include "backend/element.h"

enum { IDLE_LISTS = 61 };

// The link to an idle buffer of that size, or else the end of the list where one would be.
static gr_virtual **find_idle(gr_virtual **idle, size_t bytes) {
    gr_virtual **link = &idle[bytes % IDLE_LISTS];
    while (*link && (*link)->bytes != bytes)
        link = &(*link)->next_idle;
    return link;
}

// As for a program, all buffers get memory before anything runs, so that a lack of it cannot leave
// an optimizer's step half done. One that has had its last use passes its memory on.
static bool bind_memory(gr_recorder *self, gr_error *error) {
    gr_virtual *idle[IDLE_LISTS] = {0}, *retired = NULL;
    // Buffers are numbered by their first use. Chain each to the first that can follow it.
    for (int i = 0; i < self->trace.buffer_count; i++)
        self->buffers[i]->predecessors = NULL;
    for (int i = 0; i < self->trace.buffer_count; i++) {
        gr_virtual *buffer = self->buffers[i];
        bool dies =
            buffer->released && buffer->holders == 1 && !buffer->shared && !buffer->constant;
        if (dies && buffer->successor < self->trace.buffer_count) {
            buffer->next_idle = self->buffers[buffer->successor]->predecessors;
            self->buffers[buffer->successor]->predecessors = buffer;
        }
    }

    for (int i = 0; i < self->trace.buffer_count; i++) {
        gr_virtual *buffer = self->buffers[i];
        while ((retired = buffer->predecessors)) {
            buffer->predecessors = retired->next_idle;
            retired->next_idle = idle[retired->bytes % IDLE_LISTS];
            idle[retired->bytes % IDLE_LISTS] = retired;
        }
        gr_virtual **link = buffer->real ? NULL : find_idle(idle, buffer->bytes);
        if (link && *link) {
            buffer->real = (*link)->real;
            (*link)->passed_on = true;
            *link = (*link)->next_idle;
        } else if (!gr_make_real(self, buffer, error)) {
            return false;
        }
    }
    return true;
}

static bool reduce_in_two_steps(gr_launcher *launcher, gr_instruction *first,
                                gr_instruction *second, gr_error *error) {
    gr_backend *device = launcher->device;
    size_t bytes = (size_t)gr_shape_count(&first->out.shape) * gr_element_size(first->out.dtype);
    gr_buffer *parts = device->ops->allocate(device, bytes, error);
    if (!parts)
        return false;
    first->out.buffer = second->in[0].buffer = parts;
    bool done = gr_run_in_order(launcher, first, error) && gr_run_in_order(launcher, second, error);
    device->ops->release(device, parts);
    return done;
}

// Runs `count` instructions from word `*at`, and moves that on.
static bool run_some(gr_recorder *self, size_t *at, int count, gr_error *error) {
    bool ok = true;
    while (ok && count-- > 0) {
        gr_instruction work, first;
        gr_compound room;
        int numbers[GR_COMPOUND_OPERANDS];
        gr_trace_read(&self->trace, at, &work, &room, numbers);
        for (int i = 0, operands = gr_operand_count(&work); i < operands; i++)
            if (numbers[i] != GR_NONE)
                *gr_buffer_of(&work, i) = self->buffers[numbers[i]]->real;
        gr_simplify_reduce(&work);
        ok = gr_split_long_row(&work, &first)
                 ? reduce_in_two_steps(self->launcher, &first, &work, error)
                 : gr_run_in_order(self->launcher, &work, error);
    }
    return ok;
}

// A GPU may fail to load a kernel, and has to find that out before the first of these runs.
static bool load_kernels(gr_recorder *self, size_t at, int count, gr_error *error) {
    gr_backend *device = self->backend.inner;
    if (!device->ops->rehearse)
        return true;
    device->ops->rehearse(device, true);
    bool loaded = run_some(self, &at, count, error);
    device->ops->rehearse(device, false);
    return loaded;
}

bool gr_interpret(gr_recorder *self, gr_error *error) {
    size_t at = 0;
    int together = self->trace.together;
    self->launches += self->trace.length;
    return bind_memory(self, error) && run_some(self, &at, self->trace.length - together, error) &&
           load_kernels(self, at, together, error) && run_some(self, &at, together, error);
}
