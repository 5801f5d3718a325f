// The thread pool: each task runs once, whatever the workers are doing, and after a fork too.
#include "base/alloc.h"
#include "base/testing.h"
#include "threads.h"

#include <gradus/sgemm.h>

#include <dirent.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MOST = 6 };

static void pause_for(long microseconds) {
    nanosleep(&(struct timespec){0, 1000 * microseconds}, NULL);
}

static void add_number_of_tasks(void *totals, int task, int tasks) {
    ((int *)totals)[task] += tasks;
}

// The totals are plain and on the stack, so ThreadSanitizer sees a task that runs early or late.
TEST(each_task_runs_once_in_jobs_of_changing_size) {
    gr_set_thread_count(MOST);
    for (int job = 0; job < 30000; job++) {
        int wanted = job * 7 % (MOST + 3), totals[MOST + 1] = {0};
        int tasks = wanted < 1 ? 1 : (int)gr_smaller(wanted, MOST);
        gr_parallel(wanted, add_number_of_tasks, totals);
        for (int task = 0; task <= MOST; task++)
            assert_int_equal(totals[task], task < tasks ? tasks : 0);
        if (job % 1000 == 0)
            pause_for(2000); // the workers fall asleep
    }
}

typedef struct barrier {
    atomic_int arrived;
    pthread_t threads[MOST];
} barrier;

// A task may not wait for another. This one does, to prove that each has a thread of its own.
static void meet(void *context, int task, int tasks) {
    barrier *all = context;
    all->threads[task] = pthread_self();
    all->arrived++;
    while (all->arrived < tasks)
        sched_yield();
}

TEST(sleeping_workers_wake_and_the_caller_works_too) {
    gr_set_thread_count(MOST);
    for (int job = 0; job < 3; job++) {
        pause_for(5000);
        barrier all = {0};
        gr_parallel(MOST, meet, &all);
        assert_int_equal(all.arrived, MOST);
        assert_true(pthread_equal(all.threads[0], pthread_self()));
    }
}

static atomic_bool worker_is_held, worker_may_go;

static void hold_worker(int signal) {
    (void)signal;
    worker_is_held = true;
    while (!worker_may_go)
        pause_for(100);
}

// A signal handler stands in for a busy machine, which keeps the worker from running.
TEST(a_job_ends_without_a_worker_that_does_not_come) {
    gr_set_thread_count(2);
    barrier all = {0};
    gr_parallel(2, meet, &all);
    pause_for(50000);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = hold_worker}, NULL);
    pthread_kill(all.threads[1], SIGUSR1);
    while (!worker_is_held)
        pause_for(100);
    int totals[2] = {0};
    for (int job = 0; job < 100; job++)
        gr_parallel(2, add_number_of_tasks, totals);
    worker_may_go = true;
    assert_int_equal(totals[1], 200);
}

static int count_threads(void) {
    int entries = 0;
    DIR *folder = opendir("/proc/self/task");
    while (folder && readdir(folder))
        entries++;
    if (folder)
        closedir(folder);
    return entries;
}

static void *run_a_job(void *all) {
    gr_set_thread_count(MOST);
    gr_parallel(MOST, meet, all);
    return NULL;
}

TEST(workers_end_with_their_thread) {
    int before = count_threads();
    pthread_t thread;
    barrier all = {0};
    assert_int_equal(pthread_create(&thread, NULL, run_a_job, &all), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_int_equal(all.arrived, MOST);
    for (int tries = 0; tries < 1000 && count_threads() > before; tries++)
        pause_for(5000); // Linux lists a thread for a moment after it is joined
    assert_int_equal(count_threads(), before);
}

static bool multiplies_ones(void) {
    enum { SIDE = 256, COUNT = SIDE * SIDE };
    float *ones = gr_alloc(2, COUNT * sizeof(float)), *product = ones + COUNT;
    for (int i = 0; i < COUNT; i++)
        ones[i] = 1;
    gr_sgemm(GR_ROW_MAJOR, GR_NO_TRANSPOSE, GR_NO_TRANSPOSE, SIDE, SIDE, SIDE, 1, ones, SIDE, ones,
             SIDE, 0, product, SIDE);
    int right = 0;
    for (int i = 0; i < COUNT; i++)
        right += product[i] == SIDE;
    gr_free(ones);
    return right == COUNT;
}

TEST(the_child_of_a_fork_has_threads_of_its_own) {
    gr_set_thread_count(2);
    assert_true(multiplies_ones());
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        barrier all = {0};
        gr_parallel(2, meet, &all);
        _exit(all.arrived == 2 && multiplies_ones() ? 0 : 1);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_true(multiplies_ones());
}

int main(int argc, char **argv) {
    if (argc > 1)
        cmocka_set_skip_filter(argv[1]);
    return RUN_TESTS();
}
