// A thread pool that shares the machine. A job ends when its tasks are done, whoever did them, so
// a worker that the system has not let run holds nobody up.
#include "threads.h"

#include "base/alloc.h"
#include "base/cores.h"
#include "event.h"

// The caller does not yield: it might lose its core for a whole time slice, and only it can go on.
static const gr_patience CALLER = {.spinning = 50e-6};
static const gr_patience WORKER = {.spinning = 3e-6, .yielding = 200e-6};

typedef struct pool pool;

// Each has cache lines of its own, so that it spins on a line that nobody else is using.
typedef struct worker {
    _Alignas(GR_ALIGNMENT) atomic_bool unclaimed; // whether the task with its number is to be had
    gr_event news;
    pool *pool;
    int number;
    pthread_t thread;
    float *workspace;
} worker;

struct pool {
    gr_task *work;
    void *context;
    atomic_int tasks, next, unfinished;
    _Alignas(GR_ALIGNMENT) gr_event finished;
    _Alignas(GR_ALIGNMENT) atomic_bool closing;
    int size;                         // the number of threads, with the caller
    worker *workers[GR_MOST_THREADS]; // the caller is number 0, and has no entry
    float *workspace;                 // the caller's
};

static _Thread_local int thread_count;          // 0 until it is asked for
static _Thread_local const worker *this_worker; // NULL unless this thread is one

int gr_thread_count(void) {
    if (thread_count == 0)
        thread_count = gr_default_threads();
    return thread_count;
}

void gr_set_thread_count(int count) {
    thread_count = count < 1 ? 1 : (int)gr_smaller(count, GR_MOST_THREADS);
}

// ---- A job

// Of all the threads that try a task, exactly one finds it unclaimed. Until that one is done the
// job cannot end, so `work` and `context` are the job's own, however late the thread has come.
static void try_task(pool *self, int task) {
    atomic_bool *unclaimed = &self->workers[task]->unclaimed;
    if (!*unclaimed || !atomic_exchange(unclaimed, false))
        return;
    self->work(self->context, task, self->tasks);
    if (atomic_fetch_sub(&self->unfinished, 1) == 1)
        gr_event_set(&self->finished);
}

static void take_what_is_left(pool *self) {
    for (int task; (task = atomic_fetch_add(&self->next, 1)) < self->tasks;)
        try_task(self, task);
}

static void run_job(pool *self, int tasks, gr_task *work, void *context) {
    self->work = work;
    self->context = context;
    self->tasks = tasks;
    self->unfinished = tasks - 1;
    for (int task = 1; task < tasks; task++) {
        self->workers[task]->unclaimed = true;
        gr_event_set(&self->workers[task]->news);
    }
    self->next = 1;
    work(context, 0, tasks);
    take_what_is_left(self);
    gr_event_wait(&self->finished, CALLER);
}

// A worker tries the task with its own number first. That is the same part of the data in job after
// job, which it finds in its own cache.
static void *serve(void *argument) {
    worker *self = argument;
    this_worker = self;
    gr_set_thread_count(1);
    for (;;) {
        gr_event_wait(&self->news, WORKER);
        if (self->pool->closing)
            return NULL;
        try_task(self->pool, self->number);
        take_what_is_left(self->pool);
    }
}

// ---- The life of a pool

static float *new_workspace(void) {
    return gr_alloc_aligned(GR_WORKSPACE_FLOATS, sizeof(float));
}

static void free_worker(worker *self) {
    gr_free(self->workspace);
    gr_free(self);
}

static bool add_worker(pool *self) {
    worker *added = gr_alloc_aligned(1, sizeof *added);
    if (!added)
        return false;
    *added = (worker){
        .news = GR_NEW_EVENT, .pool = self, .number = self->size, .workspace = new_workspace()};
    if (!added->workspace || pthread_create(&added->thread, NULL, serve, added) != 0) {
        free_worker(added);
        return false;
    }
    self->workers[self->size++] = added;
    return true;
}

static void free_pool(pool *self) {
    for (int number = 1; number < self->size; number++)
        free_worker(self->workers[number]);
    gr_free(self->workspace);
    gr_free(self);
}

static void close_pool(void *argument) {
    pool *self = argument;
    self->closing = true;
    for (int number = 1; number < self->size; number++) {
        gr_event_set(&self->workers[number]->news);
        pthread_join(self->workers[number]->thread, NULL);
        gr_event_destroy(&self->workers[number]->news);
    }
    gr_event_destroy(&self->finished);
    free_pool(self);
}

// Each thread that starts jobs has a pool of its own, under this key.
static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_key_t key;
static bool have_key;

// fork copies only the thread that calls it, so the child has the pool but not its workers.
static void forget_pool(void) {
    pool *self = have_key ? pthread_getspecific(key) : NULL;
    if (self && pthread_setspecific(key, NULL) == 0)
        free_pool(self);
}

static void create_key(void) {
    have_key =
        pthread_atfork(NULL, NULL, forget_pool) == 0 && pthread_key_create(&key, close_pool) == 0;
}

// Once the library is unloaded, no worker may run its code.
__attribute__((destructor)) static void delete_key(void) {
    if (!have_key)
        return;
    if (pthread_getspecific(key))
        close_pool(pthread_getspecific(key));
    pthread_key_delete(key);
    have_key = false;
}

// The calling thread's pool, with `size` threads if the system grants them. NULL without memory.
static pool *own_pool(int size) {
    pthread_once(&once, create_key);
    if (!have_key)
        return NULL;
    pool *self = pthread_getspecific(key);
    if (!self) {
        self = gr_alloc_aligned(1, sizeof *self);
        if (!self || pthread_setspecific(key, self) != 0) {
            gr_free(self);
            return NULL;
        }
        *self = (pool){.next = 1, .finished = GR_NEW_EVENT, .size = 1};
    }
    while (self->size < size && add_worker(self))
        continue;
    return self;
}

float *gr_thread_workspace(void) {
    if (this_worker)
        return this_worker->workspace;
    pool *self = own_pool(1);
    if (self && !self->workspace)
        self->workspace = new_workspace();
    return self ? self->workspace : NULL;
}

void gr_parallel(int wanted, gr_task *work, void *context) {
    int threads = wanted > 1 ? gr_thread_count() : 1, tasks = (int)gr_smaller(wanted, threads);
    pool *self = tasks > 1 ? own_pool(tasks) : NULL;
    if (!self || self->size == 1) {
        work(context, 0, 1);
        return;
    }
    thread_count = 1;
    run_job(self, (int)gr_smaller(tasks, self->size), work, context);
    thread_count = threads;
}

gr_range gr_share(int64_t count, int64_t grain, int part, int parts) {
    int64_t grains = (count + grain - 1) / grain;
    int64_t begin = grains * part / parts * grain;
    int64_t end = grains * (part + 1) / parts * grain;
    return (gr_range){begin < count ? begin : count, end < count ? end : count};
}
