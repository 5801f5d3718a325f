// Work on several threads. They are OpenMP's; a build without it has one thread.
#pragma once

#include <stdint.h>

// How many threads new work may use: OMP_NUM_THREADS, or 1 inside work that is parallel already.
int gr_thread_count(void);

// Changes that, to at least 1, for the work that the calling thread starts.
void gr_set_thread_count(int count);

// Calls `work` once on each of at most `threads` threads, and returns when all are done. The
// runtime may grant fewer, so `work` is told how many there are. One thread costs a plain call.
typedef void gr_thread_work(void *context, int thread, int threads);
void gr_parallel(int threads, gr_thread_work *work, void *context);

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
