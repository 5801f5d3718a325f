// Deals units out from a counter.
#include "cpu/units.h"

#include "backend/host.h"
#include "threads.h"

#include <stdatomic.h>

typedef struct shared_units {
    gr_units units;
    float *scratch;
    _Atomic int64_t next;
} shared_units;

static void take_units(void *context, int task, int tasks) {
    (void)tasks;
    shared_units *shared = context;
    const gr_units *units = &shared->units;
    for (int64_t unit; (unit = atomic_fetch_add(&shared->next, 1)) < units->count;)
        units->run(units->plan, unit, shared->scratch + task * units->scratch_floats);
}

bool gr_run_units(gr_backend *self, gr_units units, gr_error *error) {
    if (!gr_thread_workspace())
        return gr_fail(error, GR_NO_MEMORY, "out of memory for a matrix product");
    // Room for every thread, since the number at work may depend on a length that keeps changing.
    size_t bytes = (size_t)(gr_thread_count() * units.scratch_floats) * sizeof(float);
    gr_buffer *scratch = self->ops->allocate(self, bytes, error);
    if (!scratch)
        return false;
    shared_units shared = {.units = units, .scratch = gr_host_memory(scratch)};
    gr_parallel((int)gr_smaller(units.threads, units.count), take_units, &shared);
    self->ops->release(self, scratch);
    return true;
}
