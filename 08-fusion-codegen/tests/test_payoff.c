// What a context compiles when it is left to choose, and that what it holds levels off.
// Arguments: DEVICE [PATTERN]
#include "../examples/unsteady.h"
#include "base/testing.h"
#include "faults/ledger.h"
#include "jit/recorder.h"
#include "probe.h"
#include "tensor/core.h"

#include <gradus/fusion.h>
#include <gradus/gpt.h>
#include <gradus/ops.h>

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char device[64];
static gr_context *context;
static gr_recorder *recorder;

static int open_device(void **state) {
    (void)state;
    context = gr_open(device);
    recorder = gr_recorder_of(context->backend);
    return !gr_ok(context);
}

static int close_device(void **state) {
    (void)state;
    bool ok = gr_synchronize(context) == GR_OK;
    gr_close(context);
    return !ok || ledger.handles != 0;
}

#define TEST_ON_DEVICE(test) TEST_WITH(test, open_device, close_device)

TEST_ON_DEVICE(lengths_that_come_a_few_times_are_not_even_planned) {
    rnn network = make_rnn(context);
    for (int i = 0; i < 3 * 12; i++)
        assert_true(train_rnn(&network, 1 + i / 3) > 0);
    assert_int_equal(recorder->plans, 0);
}

TEST_ON_DEVICE(an_irregular_chain_is_not_compiled_even_in_a_loop) {
    run_chain(context, 3000, 1);
    assert_int_equal(recorder->plans, 0);
    for (int i = 0; strcmp(device, "fused:cpu") == 0 && i < 3 * GR_RUNS_OF_A_LOOP; i++)
        run_chain(context, 3000, 1);
    assert_in_range(recorder->plans, 0, 1);
    assert_int_equal(gr_count_kernels(&recorder->library, false), 0);
}

static int64_t launches_of_a_step(const rnn *network, int length) {
    int64_t before = recorder->launches;
    train_rnn(network, length);
    return recorder->launches - before;
}

TEST_ON_DEVICE(a_loop_ends_up_as_if_it_had_compiled_at_once) {
    rnn network = make_rnn(context);
    int64_t first = launches_of_a_step(&network, 2), last = first;
    for (int step = 0; step < GR_RUNS_OF_A_LOOP; step++)
        last = launches_of_a_step(&network, 2);
    assert_int_equal(recorder->plans, 1);
    assert_true(2 * last < first);

    launches_of_a_step(&network, 1); // a last short batch
    assert_int_equal(launches_of_a_step(&network, 2), last);
    assert_int_equal(recorder->plans, 1);

    recorder->compiles_at_once = true;
    network = make_rnn(context);
    launches_of_a_step(&network, 2);
    assert_int_equal(launches_of_a_step(&network, 2), last);
}

TEST_ON_DEVICE(a_capture_compiles_at_once) {
    gr_tensor *x = gr_from(context, GR_F32, GR_SCALAR, &(float){3});
    gr_capture_begin(context);
    gr_tensor *y = gr_add(gr_mul(x, x), x);
    gr_replay_destroy(gr_capture_end(context));
    assert_true(gr_item(y) == 12);
    assert_int_equal(gr_count_kernels(&recorder->library, false), 1);
}

TEST_ON_DEVICE(a_report_describes_an_interpreted_trace) {
    gr_tensor *x = gr_from(context, GR_F32, GR_SCALAR, &(float){3});
    assert_true(gr_item(gr_add(gr_mul(x, x), x)) == 12);
    assert_int_equal(recorder->launches, 2);
    assert_contains(gr_explain(context, GR_REPORT_LAUNCHES), "bytes: mul, add\n");
}

// ---- These are about the CPU's estimates, or too large for an emulator.

TEST_ON_DEVICE(cpu_compiles_a_large_trace_the_first_time) {
    enum { SIDE = 8192 };
    gr_scope scope = gr_scope_begin(context);
    gr_tensor *one = gr_from(context, GR_F32, GR_SHAPE(1, 1), &(float){1});
    gr_tensor *y = gr_broadcast(one, GR_SHAPE(SIDE, SIDE));
    for (int i = 0; i < 16; i++)
        y = gr_negate(y);
    assert_true(gr_item(gr_scope_return(scope, gr_sum(gr_sum(y, 1), 0))) == SIDE * SIDE);
    assert_int_equal(recorder->launches, 2);
}

// Its savings are far below the price of so long a kernel.
TEST_ON_DEVICE(cpu_compiles_a_trace_that_needs_much_memory_the_first_time) {
    gr_scope scope = gr_scope_begin(context);
    gr_tensor *one = gr_from(context, GR_F32, GR_SHAPE(1, 1), &(float){1});
    gr_tensor *y = gr_broadcast(one, GR_SHAPE(1024, 2048));
    for (int i = 0; i < 256; i++)
        y = gr_negate(y);
    assert_true(gr_item(gr_scope_return(scope, gr_sum(gr_sum(y, 1), 0))) == 1024 * 2048);
    assert_in_range(recorder->launches, 1, 32);
}

TEST_ON_DEVICE(cpu_plans_a_decoding_step_once) {
    enum { LENGTH = 64 };
    gr_gpt *gpt = gr_gpt_create(gr_module_create(context, GR_F32), 11, LENGTH, 8, 2, 1);
    gr_cache *cache = gr_gpt_cache(gpt, 1, LENGTH);
    for (int32_t position = 0; position < LENGTH; position++) {
        gr_gpt_next(gpt, gr_from(context, GR_I32, GR_SHAPE(1, 1), &(int32_t){position % 11}),
                    cache);
        assert_int_equal(gr_synchronize(context), GR_OK);
    }
    assert_int_equal(recorder->plans, 1);
}

// With 200 lengths, each for long enough to be planned.
TEST_ON_DEVICE(cpu_holds_no_more_after_more_lengths) {
    gr_tensor *x = gr_zeros(context, GR_F32, GR_SHAPE(200));
    gr_synchronize(context);
    int64_t held[2] = {0};
    for (int i = 0; i < 200 * GR_RUNS_OF_A_LOOP; i++) {
        gr_scope scope = gr_scope_begin(context);
        gr_item(gr_sum(gr_exp(gr_slice(x, 0, 0, 1 + i / GR_RUNS_OF_A_LOOP, 1)), 0));
        gr_scope_end(scope);
        held[i >= 100 * GR_RUNS_OF_A_LOOP] = ledger.bytes;
    }
    assert_true(recorder->plans >= 200);
    assert_in_range(held[1], 0, held[0] + 16384); // the pool gains a few sizes
}

// ---- Kernels

static int count_mappings(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    int count = 0;
    for (char line[512]; maps && fgets(line, sizeof line, maps);)
        count += strstr(line, "/gradus/kernels/") != NULL;
    assert_true(maps && fclose(maps) == 0);
    return count;
}

// Pushes all programs out of the history, with traces that need no kernel.
static void move_on(void) {
    for (int i = 1; i <= GR_KNOWN_TRACES; i++) {
        gr_scope scope = gr_scope_begin(context);
        gr_zeros(context, GR_F32, GR_SHAPE(i));
        gr_synchronize(context);
        gr_scope_end(scope);
    }
}

TEST_ON_DEVICE(idle_kernels_are_unloaded_but_not_a_replays) {
    recorder->compiles_at_once = true;
    recorder->most_idle_kernels = 0;
    gr_tensor *x = gr_from(context, GR_F32, GR_SCALAR, &(float){1});
    gr_capture_begin(context);
    gr_add_to(x, gr_mul(x, x));
    gr_replay *replay = gr_capture_end(context);

    double first = run_chain(context, 6, 1);
    move_on();
    int64_t handles = ledger.handles, mappings = count_mappings();
    for (uint64_t seed = 2; seed < 5; seed++)
        run_chain(context, 6, seed);
    assert_int_equal(gr_count_kernels(&recorder->library, false), 4);
    assert_true(ledger.handles > handles || count_mappings() > mappings);
    move_on();
    assert_int_equal(gr_count_kernels(&recorder->library, false), 1);
    assert_int_equal(ledger.handles, handles);
#ifndef __SANITIZE_ADDRESS__ // where base/driver_leaks.c keeps every library loaded
    assert_int_equal(count_mappings(), mappings);
#endif

    assert_true(run_chain(context, 6, 1) == first);
    gr_replay_run(replay);
    assert_true(gr_item(x) == 6);
}

// A GPU compiles an epilogue only when it has chosen the GEMM kernel to put it in.
TEST_ON_DEVICE(without_a_cache_an_epilogue_is_interpreted) {
    recorder->compiles_at_once = true;
    gr_disk_cache *cache = &recorder->launcher->cache;
    snprintf(cache->folder, sizeof cache->folder, "/dev/null/kernels");
    gr_tensor *x = gr_from(context, GR_F32, GR_SHAPE(1, 1), &(float){3});
    int errors = dup(STDERR_FILENO), nowhere = open("/dev/null", O_WRONLY);
    dup2(nowhere, STDERR_FILENO); // ctest fails a test that says it runs without fusion
    double result = gr_item(gr_add(gr_matmul(x, x), x));
    dup2(errors, STDERR_FILENO);
    close(errors);
    close(nowhere);
    assert_true(result == 12);
    assert_true(recorder->has_no_compiler);
}

int main(int argc, char **argv) {
    if (argc < 2)
        return 2;
    unsetenv("GRADUS_FUSE");
    snprintf(device, sizeof device, "fused:%s", argv[1]);
    cmocka_set_test_filter(argc > 2 ? argv[2] : NULL);
    if (strcmp(argv[1], "cpu") != 0)
        cmocka_set_skip_filter("cpu_*");
    int status = probe_device(argv[1]).exit_status;
    return status ? status : RUN_TESTS() != 0;
}
