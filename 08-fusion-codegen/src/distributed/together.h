// One thread for each context.
#pragma once

#include "tensor/core.h"

enum { GR_MOST_RANKS = 64 };

// There are from 1 to GR_MOST_RANKS of them, all different, and none has failed.
bool gr_check_contexts(gr_context *const *contexts, int count, gr_error *error);

// Calls `work` once with each number, 0 on this thread, and waits for all. If a thread cannot be
// started, no work is done.
typedef void gr_numbered_work(void *data, int number);
bool gr_run_together(gr_context *const *contexts, int count, gr_numbered_work *work, void *data,
                     gr_error *error);

// Records the failure of `other` in `error`, with its device's name. Returns gr_ok(other).
bool gr_pass_on_failure(const gr_context *other, gr_error *error);
