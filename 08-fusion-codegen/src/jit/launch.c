// From the trace to launches: finds or makes its program, binds that to memory, and runs it.
#include "jit/recorder.h"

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

static void unload(gr_recorder *self, gr_which_kernels which) {
    gr_unload_kernels(self->launcher, gr_take_kernels(&self->library, which));
}

static bool plan(gr_recorder *self, bool required, gr_program **result, gr_error *error) {
    if (gr_count_kernels(&self->library, true) > self->most_idle_kernels)
        unload(self, GR_IDLE_KERNELS);
    bool fuses = self->fuses && !self->has_no_compiler;
    gr_planning planning = {&self->library, fuses ? self->launcher->fusing : (gr_fusing){0},
                            self->generate_all};
    gr_program *program = gr_plan_program(&self->trace, planning);
    self->plans++;
    gr_kernel *kernels = self->library.new_kernels;
    gr_error cause = {.status = program ? GR_OK : GR_NO_MEMORY};
    if (program && (required || gr_pay_for_compiling(&self->history, kernels)) &&
        (!kernels || self->launcher->ops->compile(self->launcher, kernels, &cause))) {
        self->library.new_kernels = NULL;
        program->keeps_order = self->fuses;
        *result = program;
        return true;
    }
    gr_release_program(program);
    unload(self, GR_NEW_KERNELS);
    if (cause.status == GR_OK || cause.status == GR_NO_MEMORY)
        return cause.status == GR_OK || gr_no_memory(error);
    give_up_fusing(self, &cause);
    return !required || plan(self, required, result, error);
}

static bool is_for(const gr_program *program, const gr_trace *sealed) {
    return program->trace.size == sealed->size && program->trace.length == sealed->length &&
           (!sealed->size ||
            memcmp(program->trace.words, sealed->words, sealed->size * sizeof(int64_t)) == 0);
}

bool gr_find_program(gr_recorder *self, bool required, gr_program **program, gr_error *error) {
    gr_trace *trace = &self->trace;
    *program = NULL;
    if (!gr_trace_seal(trace, self->buffers))
        return gr_no_memory(error);
    // The switch is part of the key, so that a capture with fusion off gets a program without it.
    uint64_t hash = gr_trace_hash(trace, self->fuses);
    gr_tally *tally = gr_count_run(&self->history, trace, hash, self->launcher->ops->overheads);
    if (tally->program && !is_for(tally->program, trace)) {
        gr_release_program(tally->program);
        tally->program = NULL;
    }
    bool plans = !tally->program && (required || (self->fuses && !self->has_no_compiler &&
                                                  gr_pay_for_planning(&self->history, trace)));
    bool ok = !plans || plan(self, required, &tally->program, error);
    *program = tally->program;
    return ok;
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
            ok = gr_make_real(self, self->buffers[i], error);
            memory[i] = self->buffers[i]->real;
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
    const gr_launch_arguments *launches = &program->launches[step->first_launch];
    self->launches++;
    if (!step->has_work)
        return launcher->ops->launch(launcher, launches, step->launch_count, memory, error);

    gr_instruction work = step->work;
    for (int i = 0, operands = gr_operand_count(&work); i < operands; i++)
        if (step->arrays[i] != GR_NONE)
            *gr_buffer_of(&work, i) = memory[step->arrays[i]];
    if (step->launch_count)
        return launcher->ops->multiply(launcher, &work, launches, memory, error);
    if (step->in_bands)
        return gr_sum_bands(launcher, &work, error);
    return program->keeps_order ? gr_run_in_order(launcher, &work, error)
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
        gr_label_launches(self, program->labels.text + step->label);
        bool done = run_step(self, program, step, memory, error);
        gr_label_launches(self, NULL);
        if (!done || (self->profiles && !wait_for_device(self, error)))
            return false;
        if (self->profiles)
            gr_add_to_profile(self, program->labels.text + step->label, step->traffic,
                              gr_seconds() - start);
    }
    return true;
}

// A GPU loads a kernel at its first launch, which may fail for lack of memory. That must not happen
// between one parameter's update and the next. An epilogue is even compiled only then.
static bool load_kernels(gr_recorder *self, gr_program *program, gr_error *error) {
    gr_backend *device = self->backend.inner;
    if (program->is_loaded || !device->ops->rehearse)
        return true;
    int64_t launches = self->launches;
    bool ok = true;
    device->ops->rehearse(device, true);
    for (const gr_step *step = program->steps; step < program->steps + program->step_count; step++)
        if (ok && (step->launch_count || step->work.kind == GR_MAP ||
                   step->work.kind == GR_GATHER || step->work.kind == GR_COMPOUND))
            ok = run_step(self, program, step, program->bound, error);
    device->ops->rehearse(device, false);
    self->launches = launches;
    return program->is_loaded = ok;
}

static bool bind_and_run(gr_recorder *self, gr_program *program, gr_error *error) {
    if (!gr_bind_memory(self, program, program->bound, error))
        return false;
    gr_error cause = {0};
    bool loaded = load_kernels(self, program, &cause);
    bool done = loaded && gr_run_program(self, program, program->bound, error);
    gr_release_slots(self, program, program->bound);
    if (loaded)
        return done;
    if (cause.status != GR_UNSUPPORTED && cause.status != GR_IO)
        return gr_fail(error, cause.status, "%s", cause.message);
    give_up_fusing(self, &cause); // nothing has run yet
    gr_forget_history(&self->history);
    return gr_interpret(self, error);
}

bool gr_run_trace(gr_recorder *self, gr_error *error) {
    if (self->trace.length == 0)
        return true;
    // A profile is of the kernels that a loop would end up with.
    gr_program *program;
    bool done = gr_find_program(self, self->compiles_at_once || self->profiles, &program, error);
    if (done && !program) {
        done = gr_interpret(self, error);
    } else if (done) {
        done = bind_and_run(self, program, error);
    }
    gr_drop_trace(self);
    return done;
}
