// Work on several threads. A job is cut into tasks, which the calling thread and its workers run.
#pragma once

#include <stdint.h>

// How many threads the calling thread's next job may use: gr_default_threads in base/cores.h, or
// 1 inside a task.
int gr_thread_count(void);

// Changes that for the calling thread, to between 1 and GR_MOST_THREADS.
void gr_set_thread_count(int count);

// Runs a job: calls `work` once for each task from 0 to tasks - 1, and returns when all are done.
// There are `wanted` tasks, or as many as there are threads if that is fewer, and at least one.
// Tasks may run side by side or all on one thread, so none may wait for another. One task costs a
// plain call.
//
// A thread's workers start at the first job that needs them, and end when it does. The child of a
// fork starts its own.
typedef void gr_task(void *context, int task, int tasks);
void gr_parallel(int wanted, gr_task *work, void *context);

// Two MiB: one huge page. Small pages would land on the sets of the L2 cache unevenly.
enum { GR_WORKSPACE_FLOATS = 1 << 19 };

// The calling thread's own scratch memory, or NULL if there is none to be had. A worker is given
// its own as it is created, so a job allocates nothing because some worker joins in for the first
// time.
float *gr_thread_workspace(void);

enum { GR_LINE_FLOATS = 16 }; // a cache line, which two threads had better not both write

// The items from `begin` up to, but without, `end`.
typedef struct gr_range {
    int64_t begin, end;
} gr_range;

// Cuts `count` items into `parts` nearly equal runs, at multiples of `grain`, and returns run
// number `part`. It may be empty.
gr_range gr_share(int64_t count, int64_t grain, int part, int parts);

static inline int64_t gr_smaller(int64_t a, int64_t b) {
    return a < b ? a : b;
}
