// Threads for the harness's own measurements. They live only as long as their work, so that none is
// left spinning beside the next thing that is timed.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

typedef struct gr_crew {
    int size;
    atomic_int arrivals; // at all barriers so far
} gr_crew;

// Calls `work` at the same time on `size` threads, at most GR_MOST_THREADS, of which the caller is
// number 0. If they cannot all be started, it does no work and returns false.
typedef void gr_crew_work(gr_crew *crew, int number, void *context);
bool gr_run_crew(int size, gr_crew_work *work, void *context);

// Spins until every thread of the crew has called it.
void gr_crew_barrier(gr_crew *crew);
