// Leaves barriers out on purpose. The numbers still come out right on the CPU, so the other tests
// rely on the validation layer to notice, and these show that it does.
#include "device/fixture.h"

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static void race(bool with_a_copy) {
    gr_gpu_buffer *a = sequence(64, 0, 1), *b = sequence(64, 0, 0), *c = sequence(64, 0, 0);
    assert_works(gr_gpu_synchronize(&device->gpu, &error));
    gr_vulkan_settings *settings = &gr_vulkan_logical_of(device)->settings;
    settings->omit_barriers = true;
    if (with_a_copy)
        assert_works(gr_gpu_copy(&device->gpu, b, 0, a, 0, 256, &error));
    else
        add(b, a, 64);
    add(c, b, 64);
    settings->omit_barriers = false;
}

// It forks, so it comes before any thread starts.
TEST(a_message_left_at_closing_ends_the_program) {
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        open_with(NULL, NULL);
        race(false);
        close_device(state);
        _exit(0);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
}

BOTH_WAYS(a_missing_barrier_fails_the_next_wait) {
    for (int with_a_copy = 0; with_a_copy <= 1; with_a_copy++) {
        race(with_a_copy);
        assert_fails(gr_gpu_synchronize(&device->gpu, &error), GR_DEVICE,
                     "SYNC-HAZARD-READ-AFTER-WRITE");
        assert_works(gr_gpu_synchronize(&device->gpu, &error));
    }
}
