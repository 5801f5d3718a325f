// Starts a crew, and joins it again.
#include "harness/bench/crew.h"

#include "base/cores.h"

#include <pthread.h>
#include <sched.h>

enum { STARTING, COMPLETE, INCOMPLETE };

typedef struct shared {
    gr_crew crew;
    gr_crew_work *work;
    void *context;
    atomic_int state, last_number;
} shared;

static void *run_member(void *argument) {
    shared *self = argument;
    while (self->state == STARTING)
        sched_yield();
    if (self->state == COMPLETE)
        self->work(&self->crew, ++self->last_number, self->context);
    return NULL;
}

bool gr_run_crew(int size, gr_crew_work *work, void *context) {
    shared self = {.crew = {.size = size}, .work = work, .context = context};
    pthread_t threads[GR_MOST_THREADS];
    int started = 1;
    while (started < size && pthread_create(&threads[started], NULL, run_member, &self) == 0)
        started++;
    self.state = started == size ? COMPLETE : INCOMPLETE;
    if (started == size)
        work(&self.crew, 0, context);
    for (int i = 1; i < started; i++)
        pthread_join(threads[i], NULL);
    return started == size;
}

void gr_crew_barrier(gr_crew *crew) {
    int all_here = (crew->arrivals++ / crew->size + 1) * crew->size;
    while (crew->arrivals < all_here)
        sched_yield();
}
