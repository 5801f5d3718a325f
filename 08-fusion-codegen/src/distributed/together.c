// Starts the threads behind a gate, so that either all of them work or none.
#include "distributed/together.h"

#include "tensor/call.h"
#include "threads.h"

#include <pthread.h>
#include <string.h>

typedef struct shift {
    gr_numbered_work *work;
    void *data;
    int cpu_threads; // for each rank
    pthread_mutex_t gate;
    bool complete;
} shift;

typedef struct worker {
    shift *crew;
    int number;
    pthread_t thread;
} worker;

bool gr_pass_on_failure(const gr_context *other, gr_error *error) {
    const char *name = gr_device_name(other);
    return gr_ok(other) || gr_fail(error, gr_status_of(other), "%s%s%s", name,
                                   *name ? " failed: " : "", gr_cause_in(gr_error_message(other)));
}

bool gr_check_contexts(gr_context *const *contexts, int count, gr_error *error) {
    if (!contexts || count < 1 || count > GR_MOST_RANKS)
        return gr_fail(error, GR_INVALID, "it takes from 1 to %d contexts, not %d", GR_MOST_RANKS,
                       contexts ? count : 0);
    for (int i = 0; i < count; i++) {
        if (!gr_pass_on_failure(contexts[i], error))
            return false;
        for (int j = 0; j < i; j++)
            if (contexts[i] == contexts[j])
                return gr_fail(error, GR_INVALID,
                               "contexts %d and %d are the same; open the device twice", j, i);
    }
    return true;
}

static int share_of_cpu(gr_context *const *contexts, int count) {
    int users = 0;
    for (int i = 0; i < count; i++)
        users += strcmp(gr_device_name(contexts[i]), "cpu") == 0;
    return users > 1 ? gr_thread_count() / users : gr_thread_count();
}

static void *run_worker(void *argument) {
    const worker *self = argument;
    shift *crew = self->crew;
    pthread_mutex_lock(&crew->gate);
    pthread_mutex_unlock(&crew->gate);
    int threads = gr_thread_count();
    gr_set_thread_count(crew->cpu_threads);
    if (crew->complete)
        crew->work(crew->data, self->number);
    gr_set_thread_count(threads);
    return NULL;
}

bool gr_run_together(gr_context *const *contexts, int count, gr_numbered_work *work, void *data,
                     gr_error *error) {
    shift crew = {work, data, share_of_cpu(contexts, count), PTHREAD_MUTEX_INITIALIZER, false};
    worker workers[GR_MOST_RANKS] = {{.crew = &crew}};
    int started = 1, failure = 0;
    pthread_mutex_lock(&crew.gate);
    while (started < count && !failure) {
        workers[started] = (worker){.crew = &crew, .number = started};
        failure = pthread_create(&workers[started].thread, NULL, run_worker, &workers[started]);
        started += !failure;
    }
    crew.complete = !failure;
    pthread_mutex_unlock(&crew.gate);

    run_worker(&workers[0]);
    for (int i = 1; i < started; i++)
        pthread_join(workers[i].thread, NULL);
    pthread_mutex_destroy(&crew.gate);
    return crew.complete ||
           gr_fail(error, GR_NO_MEMORY, "cannot start a thread: %s", strerror(failure));
}
