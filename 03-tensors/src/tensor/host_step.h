// A replay repeats a captured step's instructions, and none of the C code that issued them. Where
// that code also changed something on the host, such as a cache's length, it leaves a note here.
#pragma once

#include "tensor/core.h"

typedef struct gr_host_step gr_host_step;

typedef struct gr_host_step_ops {
    // Makes the change again, before the instructions run. Or refuses, and changes nothing.
    bool (*redo)(gr_host_step *self);
    // Takes back the last change, since the instructions will not run after all.
    void (*undo)(gr_host_step *self);
    void (*destroy)(gr_host_step *self);
} gr_host_step_ops;

// A note's own struct starts with this one.
struct gr_host_step {
    const gr_host_step_ops *ops;
    gr_host_step *earlier, *later;
};

// Hands a note to the capture that is under way, as context->last_host_step.
void gr_add_host_step(gr_context *context, gr_host_step *step, const gr_host_step_ops *ops);

// Each of these takes the last of a list, or NULL. If one step refuses, none has been redone.
bool gr_redo_host_steps(gr_host_step *last);
void gr_undo_host_steps(gr_host_step *last);
void gr_destroy_host_steps(gr_host_step *last);
