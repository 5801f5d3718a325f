// Work that is cut into more units than there are threads, each of which needs scratch memory.
#pragma once

#include "backend/backend.h"

// A unit of work writes its own part of the outputs, so it does not matter which thread runs it.
// `scratch` is that thread's, and starts on a cache line.
typedef void gr_unit(const void *plan, int64_t unit, float *scratch);

typedef struct gr_units {
    gr_unit *run;
    const void *plan;
    int64_t count, scratch_floats;
    int threads;
} gr_units;

// Whichever thread is free takes the next unit, so the longest had better come first.
// A unit's gr_gemm_run cannot fail, since its thread has a workspace.
bool gr_run_units(gr_backend *self, gr_units units, gr_error *error);
