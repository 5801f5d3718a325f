// The start of each public function of this folder.
#pragma once

#include "jit/recorder.h"
#include "tensor/call.h"

// gr_enter, for a context that must be fused. If this gives the recorder, gr_leave must follow.
static inline gr_recorder *gr_enter_fused(gr_call *call) {
    if (!gr_enter(call))
        return NULL;
    gr_recorder *self = gr_recorder_of(call->context->backend);
    if (!self)
        gr_leave(call, gr_refuse(call->context, "the context is not fused; open \"fused:%s\"",
                                 call->context->backend->name));
    return self;
}
