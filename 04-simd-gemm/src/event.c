// Waiting by spinning is quick and wastes a core. Waiting by sleeping is free and slow to end. So
// a thread spins first, and sleeps only if the wait turns out to be long.
#include "event.h"

#include "base/clock.h"

#include <sched.h>
#include <stdbool.h>

enum { CLEAR, SET, WAITER_SLEEPS };

void gr_event_destroy(gr_event *event) {
    pthread_mutex_destroy(&event->lock);
    pthread_cond_destroy(&event->wake);
}

void gr_event_set(gr_event *event) {
    if (atomic_exchange(&event->state, SET) != WAITER_SLEEPS)
        return;
    // Once the lock is free, the waiter is inside pthread_cond_wait and cannot miss the signal.
    pthread_mutex_lock(&event->lock);
    pthread_mutex_unlock(&event->lock);
    pthread_cond_signal(&event->wake);
}

// Tells the core that this is a spin, so that it favours its other hardware thread.
static void relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

// Offers the core to any other thread that is ready to run. If there is none, it returns at once.
static void give_way(void) {
    sched_yield();
}

static bool watch(gr_event *event, double seconds, void (*meanwhile)(void)) {
    double deadline = gr_seconds() + seconds;
    while (event->state != SET) {
        if (gr_seconds() >= deadline)
            return false;
        meanwhile();
    }
    return true;
}

static void sleep_until_set(gr_event *event) {
    pthread_mutex_lock(&event->lock);
    atomic_compare_exchange_strong(&event->state, &(int){CLEAR}, WAITER_SLEEPS);
    while (event->state != SET)
        pthread_cond_wait(&event->wake, &event->lock);
    pthread_mutex_unlock(&event->lock);
}

void gr_event_wait(gr_event *event, gr_patience patience) {
    if (!watch(event, patience.spinning, relax) && !watch(event, patience.yielding, give_way))
        sleep_until_set(event);
    atomic_exchange(&event->state, CLEAR);
}
