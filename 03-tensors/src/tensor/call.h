// The frame around every public function. It checks the operands, gives the temporaries a scope,
// and signs a failure with the function's name and shapes, so the code inside states only causes:
//
//     gr_call call = GR_CALL(a, b);
//     if (!gr_enter(&call))
//         return NULL;
//     return gr_leave(&call, gr_map(GR_MAP_ADD, a, b));
#pragma once

#include "tensor/core.h"

typedef struct gr_call {
    const char *name;
    gr_context *context;      // taken from the inputs, if there are any
    gr_tensor *const *inputs; // at most GR_COMPOUND_INPUTS
    int count;
    size_t mark;
} gr_call;

#define GR_CALL(...)                                   \
    ((gr_call){.name = __func__,                       \
               .inputs = (gr_tensor *[]){__VA_ARGS__}, \
               .count = (int)(sizeof((gr_tensor *[]){__VA_ARGS__}) / sizeof(gr_tensor *))})
#define GR_CALL_ON(owner) ((gr_call){.name = __func__, .context = (owner)})

// False if the context has failed or an input is missing; then the call must not be left.
bool gr_enter(gr_call *call);

// The same, for a function of real tensors.
bool gr_enter_real(gr_call *call);

// Ends the frame. Returns `result`, now in the caller's scope, or NULL after a failure.
gr_tensor *gr_leave(gr_call *call, gr_tensor *result);
gr_status gr_leave_status(gr_call *call);

// The status of a call that could not be entered.
gr_status gr_call_status(const gr_call *call);

// A failure's message without that signature, for someone who did not make the call.
const char *gr_cause_in(const char *message);
