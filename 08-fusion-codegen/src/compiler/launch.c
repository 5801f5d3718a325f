// From the trace to launches: finds or makes its program, binds that to memory, and runs it.
#include "compiler/recorder.h"

#include "base/clock.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

static void give_up_fusing(gr_recorder *self, const gr_error *cause) {
    static atomic_flag said = ATOMIC_FLAG_INIT;
    self->has_no_compiler = true;
    if (!atomic_flag_test_and_set(&said))
        fprintf(stderr, "gradus: running without fusion, because %s\n", cause->message);
}

static gr_program *plan(gr_recorder *self, gr_error *error) {
    bool fuses = self->fuses && !self->has_no_compiler;
    gr_planning planning = {&self->library, fuses ? self->launcher->ops->fusing : GR_FUSE_NOTHING,
                            self->generate_all};
    gr_program *program = gr_plan_program(&self->trace, planning);
    self->plans++;
    if (!program) {
        gr_no_memory(error);
        return NULL;
    }
    gr_error cause = {0};
    gr_kernel *new_kernels = fuses ? self->library.new_kernels : NULL;
    if (!new_kernels || self->launcher->ops->compile(self->launcher, new_kernels, &cause)) {
        self->library.new_kernels = fuses ? NULL : self->library.new_kernels;
        return program;
    }
    gr_release_program(program);
    if (cause.status == GR_NO_MEMORY) {
        gr_no_memory(error);
        return NULL;
    }
    give_up_fusing(self, &cause);
    return plan(self, error);
}

static bool is_for(const gr_program *program, const gr_trace *sealed, uint64_t hash) {
    return program && program->hash == hash && program->trace.size == sealed->size &&
           program->trace.length == sealed->length &&
           (!sealed->size ||
            memcmp(program->trace.words, sealed->words, sealed->size * sizeof(int64_t)) == 0);
}

gr_program *gr_program_for_trace(gr_recorder *self, gr_error *error) {
    gr_trace *trace = &self->trace;
    if (!gr_trace_seal(trace, self->buffers)) {
        gr_no_memory(error);
        return NULL;
    }
    // The switch is part of the key, so that a capture with fusion off gets a program without it.
    uint64_t hash = gr_hash(self->fuses, trace->words, trace->size * sizeof(int64_t));
    int at = 0;
    while (at < GR_KNOWN_PROGRAMS - 1 && !is_for(self->programs[at], trace, hash))
        at++;
    gr_program *program = self->programs[at];
    if (!is_for(program, trace, hash)) {
        program = plan(self, error);
        if (!program)
            return NULL;
        program->hash = hash;
        gr_release_program(self->programs[at]);
    }
    memmove((void *)(self->programs + 1), (const void *)self->programs,
            (size_t)at * sizeof(gr_program *));
    return self->programs[0] = program;
}

void gr_release_slots(gr_recorder *self, const gr_program *program, gr_buffer **memory) {
    gr_backend *device = self->backend.inner;
    // In reverse, so that the pool hands each slot the same memory next time.
    for (int slot = program->slot_count - 1; slot >= 0; slot--)
        if (memory[program->array_count + slot])
            device->ops->release(device, memory[program->array_count + slot]);
}

bool gr_bind_memory(gr_recorder *self, const gr_program *program, gr_buffer **memory,
                    gr_error *error) {
    gr_backend *device = self->backend.inner;
    gr_buffer **slots = memory + program->array_count;
    bool ok = true;
    for (int slot = 0; slot < program->slot_count; slot++) {
        slots[slot] =
            ok ? device->ops->allocate(device, (size_t)program->slot_bytes[slot], error) : NULL;
        ok = slots[slot] != NULL;
    }
    for (int i = 0; ok && i < program->array_count; i++) {
        const gr_array *array = &program->arrays[i];
        if (gr_has_own_buffer(array)) {
            gr_virtual *buffer = self->buffers[i];
            if (!buffer->real)
                buffer->real = device->ops->allocate(device, buffer->bytes, error);
            memory[i] = buffer->real;
            ok = buffer->real != NULL;
        } else if (array->slot != GR_NONE) {
            memory[i] = slots[array->slot];
        }
    }
    if (!ok)
        gr_release_slots(self, program, memory);
    return ok;
}

static bool run_step(gr_recorder *self, const gr_program *program, const gr_step *step,
                     gr_buffer *const *memory, gr_error *error) {
    gr_launcher *launcher = self->launcher;
    const gr_fused_job *jobs = &program->jobs[step->first_job];
    self->launches++;
    if (!step->has_work)
        return launcher->ops->launch(launcher, jobs, step->job_count, memory, error);

    gr_instruction work = step->work;
    gr_buffer **places[] = {&work.in[0].buffer, &work.in[1].buffer, &work.in[2].buffer,
                            &work.out.buffer, &work.indexed.fault};
    for (int i = 0; i < GR_OPERANDS; i++)
        if (step->arrays[i] != GR_NONE)
            *places[i] = memory[step->arrays[i]];
    return step->job_count ? launcher->ops->multiply(launcher, &work, jobs, memory, error)
                           : launcher->device->ops->run(launcher->device, &work, error);
}

static bool wait_for_device(gr_recorder *self, gr_error *error) {
    gr_backend *device = self->backend.inner;
    return !device->ops->synchronize || device->ops->synchronize(device, error);
}

bool gr_run_program(gr_recorder *self, const gr_program *program, gr_buffer *const *memory,
                    gr_error *error) {
    if (self->profiles && !wait_for_device(self, error))
        return false;
    for (const gr_step *step = program->steps; step < program->steps + program->step_count;
         step++) {
        double start = self->profiles ? gr_seconds() : 0;
        if (!run_step(self, program, step, memory, error) ||
            (self->profiles && !wait_for_device(self, error)))
            return false;
        if (self->profiles)
            gr_add_to_profile(self, program->labels.text + step->label, step->traffic,
                              gr_seconds() - start);
    }
    return true;
}

bool gr_run_trace(gr_recorder *self, gr_error *error) {
    if (self->trace.length == 0)
        return true;
    const gr_program *program = gr_program_for_trace(self, error);
    bool done = program && gr_bind_memory(self, program, program->bound, error);
    if (done) {
        done = gr_run_program(self, program, program->bound, error);
        gr_release_slots(self, program, program->bound);
    }
    gr_drop_trace(self);
    return done;
}
