// An event is how one thread tells another that there is news: one sets it, and one waits for it.
#pragma once

#include <pthread.h>
#include <stdatomic.h>

typedef struct gr_event {
    atomic_int state;
    pthread_mutex_t lock; // these two are used only for sleeping
    pthread_cond_t wake;
} gr_event;

#define GR_NEW_EVENT \
    { 0, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER }
void gr_event_destroy(gr_event *event);

// Any thread may set it. That makes a system call only if the waiter sleeps.
void gr_event_set(gr_event *event);

// For how many seconds a waiter spins, and then spins but yields its core to any thread that wants
// it. After that it sleeps.
typedef struct gr_patience {
    double spinning, yielding;
} gr_patience;

// Returns once the event is set, and clears it. Only one thread may wait.
void gr_event_wait(gr_event *event, gr_patience patience);
