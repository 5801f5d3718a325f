// A replay is a program that keeps its memory, so that it can run again with no recording or
// binding.
#include "jit/fusion_call.h"

#include "base/alloc.h"
#include "tensor/host_step.h"
#include "tensor/narrow.h"

#include <gradus/fusion.h>

struct gr_replay {
    gr_owned owned;
    gr_context *context;
    gr_recorder *recorder;
    gr_program *program;
    gr_buffer **memory;
    gr_virtual **buffers; // that it holds
    int buffer_count;
    bool checks_indices;
    gr_host_step *last_host_step;
    void *recording; // the launcher's, if it makes them
};

static void destroy_replay(gr_owned *owned) {
    gr_replay *replay = (gr_replay *)owned;
    gr_recorder *self = replay->recorder;
    if (replay->recording)
        self->launcher->ops->forget(self->launcher, replay->recording);
    if (replay->program)
        gr_release_slots(self, replay->program, replay->memory);
    for (int i = 0; i < replay->buffer_count; i++)
        gr_let_go(self, replay->buffers[i]);
    gr_release_program(replay->program);
    gr_destroy_host_steps(replay->last_host_step);
    gr_free((void *)replay->memory);
    gr_free((void *)replay->buffers);
    gr_free(replay);
}

gr_status gr_capture_begin(gr_context *context) {
    gr_call call = GR_CALL_ON(context);
    gr_recorder *self = gr_enter_fused(&call);
    if (!self)
        return gr_call_status(&call);
    if (self->backend.capturing) {
        gr_refuse(context, "a capture has begun already");
    } else {
        gr_before_capture(context);
        self->backend.capturing = gr_ok(context) && gr_run_trace(self, &context->error);
    }
    return gr_leave_status(&call);
}

static bool run_again(void *context, gr_error *error) {
    const gr_replay *replay = context;
    return gr_run_program(replay->recorder, replay->program, replay->memory, error);
}

static bool take_trace(gr_replay *replay, gr_error *error) {
    gr_recorder *self = replay->recorder;
    gr_program *program;
    if (!gr_find_program(self, true, &program, error))
        return false;
    replay->memory =
        gr_alloc((size_t)program->array_count + (size_t)program->slot_count, sizeof(gr_buffer *));
    replay->buffers = gr_alloc((size_t)self->trace.buffer_count, sizeof(gr_virtual *));
    if (!replay->memory || !replay->buffers)
        return gr_no_memory(error);
    if (!gr_bind_memory(self, program, replay->memory, error))
        return false;
    replay->program = program;
    program->holders++;
    for (int i = 0; i < self->trace.buffer_count; i++)
        (replay->buffers[replay->buffer_count++] = self->buffers[i])->holders++;
    for (int i = 0; i < program->step_count; i++)
        replay->checks_indices |=
            program->steps[i].has_work && gr_is_indexed(&program->steps[i].work);

    if (!self->launcher->ops->record)
        return run_again(replay, error);
    bool profiles = self->profiles;
    self->profiles = false; // which waits after each launch
    replay->recording = self->launcher->ops->record(self->launcher, run_again, replay, error);
    self->profiles = profiles;
    return replay->recording != NULL;
}

// Gives the notes of what the step did on the host to its replay. If there is none, they are
// undone.
static gr_replay *settle_host_steps(gr_context *context, gr_replay *replay) {
    if (!context || !context->last_host_step)
        return replay;
    if (replay) {
        replay->last_host_step = context->last_host_step;
    } else {
        gr_undo_host_steps(context->last_host_step);
        gr_destroy_host_steps(context->last_host_step);
    }
    context->last_host_step = NULL;
    return replay;
}

gr_replay *gr_capture_end(gr_context *context) {
    // A capture ends even after a failure. What it had recorded is then dropped.
    gr_recorder *self = context ? gr_recorder_of(context->backend) : NULL;
    bool was_capturing = self && self->backend.capturing;
    if (was_capturing) {
        gr_before_capture_ends(context);
        self->backend.capturing = false;
    }
    if (was_capturing && !gr_ok(context))
        gr_drop_trace(self);
    gr_call call = GR_CALL_ON(context);
    if (!gr_enter_fused(&call) || !self)
        return settle_host_steps(context, NULL);

    gr_replay *replay = was_capturing ? gr_alloc(1, sizeof *replay) : NULL;
    if (replay) {
        *replay = (gr_replay){.context = context, .recorder = self};
        gr_own(&self->replays, &replay->owned, destroy_replay);
        take_trace(replay, &context->error);
    } else if (was_capturing) {
        gr_out_of_memory(context);
    } else {
        gr_refuse(context, "no capture has begun");
    }
    if (was_capturing)
        gr_drop_trace(self);
    if (gr_leave_status(&call) == GR_OK)
        return settle_host_steps(context, replay);
    gr_replay_destroy(replay);
    return settle_host_steps(context, NULL);
}

static bool still_has_its_memory(const gr_replay *replay) {
    for (int i = 0; i < replay->buffer_count; i++)
        if (replay->buffers[i]->shared)
            return gr_fail(&replay->context->error, GR_INVALID,
                           "one of its tensors has been shared with other code since the capture");
    return true;
}

static bool run_instructions(gr_replay *replay) {
    gr_context *context = replay->context;
    gr_recorder *self = replay->recorder;
    gr_before_replay(context);
    if (!gr_ok(context) || !gr_run_trace(self, &context->error))
        return false;
    context->index_fault_unread |= replay->checks_indices;
    bool recorded = replay->recording && !self->profiles;
    self->launches += recorded;
    if (recorded)
        self->launcher->ops->replay(self->launcher, replay->recording, &context->error);
    else
        run_again(replay, &context->error);
    gr_after_replay(context);
    return gr_ok(context);
}

gr_status gr_replay_run(gr_replay *replay) {
    if (!replay)
        return GR_INVALID;
    gr_call call = GR_CALL_ON(replay->context);
    if (!gr_enter(&call))
        return gr_call_status(&call);
    if (replay->recorder->backend.capturing)
        gr_refuse(call.context, "a step that is being captured cannot replay another");
    else if (still_has_its_memory(replay) && gr_redo_host_steps(replay->last_host_step) &&
             !run_instructions(replay))
        gr_undo_host_steps(replay->last_host_step);
    return gr_leave_status(&call);
}

void gr_replay_destroy(gr_replay *replay) {
    if (replay)
        gr_destroy_in(replay->context, &replay->owned);
}
