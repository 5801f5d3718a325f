// Refuses the Nth request for memory, of the host or of the device, for every N of a job: once that
// request alone, and once all from there on. The job must report it or do without, leak nothing,
// and come to the usual result when it is tried again. Arguments: DEVICE [PATTERN [bf16]]
#include "base/testing.h"
#include "faults/ledger.h"
#include "faults/pupil.h"
#include "probe.h"
#include "tensor/core.h"

#include <gradus/checkpoint.h>
#include <gradus/fusion.h>
#include <gradus/ops.h>

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *device;
static gr_precision precision;
static char folder[] = "/tmp/gradus-test-XXXXXX", checkpoint[64];

typedef struct trial trial;
typedef void action(trial *self);

typedef struct job {
    action *prepare, *attempt; // requests are refused during the second
} job;

struct trial {
    const job *job;
    int64_t first_refused;
    bool onward;

    pupil pupil;
    gr_error failure, last_failure;
    bool leaked;
    float weights[PUPIL_WEIGHTS];
};

// ---- The jobs

static void do_nothing(trial *self) {
    (void)self;
}

static void open_device(trial *self) {
    gr_close(self->pupil.context);
    self->pupil.context = gr_open(device);
}

static void build(trial *self) {
    gr_module_destroy(self->pupil.module);
    build_pupil(&self->pupil);
    gr_set_precision(self->pupil.context, precision);
}

static void open_and_build(trial *self) {
    open_device(self);
    build(self);
}

static void step(trial *self) {
    gr_scope scope = gr_scope_begin(self->pupil.context);
    study(&self->pupil, 2, 3);
    gr_optimizer_step(self->pupil.optimizer);
    gr_scope_end(scope);
}

static void open_and_study(trial *self) {
    open_and_build(self);
    step(self);
    gr_optimizer_set(self->pupil.optimizer, GR_CLIP_NORM, 0.1);
    study(&self->pupil, 1, 2);
    gr_synchronize(self->pupil.context);
}

// Here the optimizer has a state to spoil. Clipping makes the step need new memory and kernels.
static void update(trial *self) {
    gr_optimizer_step(self->pupil.optimizer);
}

static void load(trial *self) {
    gr_checkpoint_load(self->pupil.optimizer, checkpoint, NULL);
}

static void save(trial *self) {
    gr_checkpoint_save(self->pupil.optimizer, checkpoint, 1);
}

static void open_with_an_empty_cache(trial *self) {
    static int caches;
    char cache[64];
    snprintf(cache, sizeof cache, "%s/%d", folder, caches++);
    setenv("XDG_CACHE_HOME", cache, 1);
    open_device(self);
}

// Under a capture, so that the device records it too.
static void compile(trial *self) {
    gr_context *context = self->pupil.context;
    const float values[] = {1, 2, 3};
    gr_scope scope = gr_scope_begin(context);
    gr_tensor *x = gr_from(context, GR_F32, GR_SHAPE(3), values);
    gr_capture_begin(context);
    gr_tensor *y = gr_mul(gr_add(x, x), x);
    gr_replay_destroy(gr_capture_end(context));
    gr_read(y, self->weights, sizeof values);
    gr_scope_end(scope);
}

// ---- The trials

// On a thread of its own, so that the thread's scratch memory is asked for and freed each time.
static void *run_trial(void *argument) {
    trial *self = argument;
    self->job->prepare(self);
    ledger_refuse(self->first_refused, self->onward);
    self->job->attempt(self);
    ledger_relent();
    gr_context *context = self->pupil.context;
    if (!gr_ok(context)) {
        gr_fail(&self->failure, gr_status_of(context), "%s", gr_error_message(context));
        gr_clear_error(context);
        self->job->attempt(self);
    }
    read_weights(&self->pupil, self->weights);
    gr_synchronize(self->pupil.context);
    self->last_failure = self->pupil.context->error;
    gr_close(self->pupil.context);
    return NULL;
}

static trial try(const job *what, int64_t first_refused, bool onward) {
    trial self = {what, first_refused, .onward = onward};
    int64_t blocks = ledger.blocks, handles = ledger.handles;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, run_trial, &self), 0);
    pthread_join(thread, NULL);
    self.leaked = ledger.blocks != blocks || ledger.handles != handles;
    return self;
}

static const char *fault_of(const trial *self, const trial *clean) {
    if (self->failure.status != GR_OK && self->failure.status != GR_NO_MEMORY)
        return "the failure is not put down to memory";
    if (self->last_failure.status != GR_OK)
        return self->last_failure.message;
    if (self->leaked)
        return "memory or a handle has leaked, or was freed twice";
    for (int i = 0; i < PUPIL_WEIGHTS; i++)
        if (self->weights[i] != clean->weights[i])
            return "the result is wrong";
    return NULL;
}

static void refuse_each_request(void **state) {
    trial clean = try(*state, INT64_MAX, false);
    assert_string_equal(clean.failure.message, "");
    assert_null(fault_of(&clean, &clean));
    int64_t failures = 0, n = 0;
    for (bool reached = true; reached; n++) {
        for (int onward = 0; onward < 2 && reached; onward++) {
            trial faulty = try(*state, n, onward);
            const char *fault = fault_of(&faulty, &clean);
            if (fault)
                fail_msg("request %" PRId64 "%s: %s, after: %s", n, onward ? " and later" : "",
                         fault, faulty.failure.message);
            reached = ledger.refusals > 0;
            failures += faulty.failure.status != GR_OK;
        }
    }
    print_message("%" PRId64 " requests, %" PRId64 " failures\n", n - 1, failures);
    assert_true(failures > 0 && failures >= n - 1);
}

static int write_checkpoint(void **state) {
    (void)state;
    pupil trained = {gr_open(device), .module = NULL};
    build_pupil(&trained);
    train_pupil(&trained, 2, 3);
    gr_status status = gr_checkpoint_save(trained.optimizer, checkpoint, 1);
    gr_close(trained.context);
    return status != GR_OK;
}

#define JOB(name, prepare, attempt)                                   \
    {                                                                 \
        name, refuse_each_request, NULL, NULL, (void *)&(const job) { \
            prepare, attempt                                          \
        }                                                             \
    }

int main(int argc, char **argv) {
    if (argc < 2 || !mkdtemp(folder))
        return 2;
    device = argv[1];
    precision = argc > 3 && strcmp(argv[3], "bf16") == 0 ? GR_PRECISION_BF16 : GR_PRECISION_F32;
    snprintf(checkpoint, sizeof checkpoint, "%s/checkpoint", folder);
    if (argc > 2)
        cmocka_set_test_filter(argv[2]);
    if (strncmp(device, "fused:", 6) != 0)
        cmocka_set_skip_filter("compile");
    const struct CMUnitTest tests[] = {
        JOB("open", do_nothing, open_device),
        JOB("build", open_device, build),
        JOB("step", open_and_build, step),
        JOB("update", open_and_study, update),
        JOB("load", open_and_build, load),
        JOB("save", open_and_build, save),
        JOB("compile", open_with_an_empty_cache, compile),
    };
    int status = probe_device(device).exit_status;
    status = status ? status : cmocka_run_group_tests(tests, write_checkpoint, NULL) != 0;
    gr_remove_folder(folder);
    return status;
}
