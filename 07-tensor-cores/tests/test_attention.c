// Attention on tensor cores, beyond what the conformance suite asks of every device: which kernels
// the engine takes, each shape of block, and what the kernels ask of memory.
//
// A trial's sizes are: batch, heads, key heads, queries, keys, head size.
#include "attention_trial.h"
#include "backend/cuda_backend.h"
#include "gpusim.h"
#include "probe.h"

#include <string.h>

static const char *const passes[] = {"forward", "query_grad", "key_grad"};

static const gr_cuda_device *device(void) {
    return gr_cuda_device_of(context->backend);
}

static gr_dtype usual_type(void) {
    return device()->architecture < 80 ? GR_F16 : GR_BF16;
}

static gpusim_counters counters_of(const char *units, const char *pass, int head, gr_dtype dtype) {
    char name[64];
    snprintf(name, sizeof name, "attention_%s_%s_%d_%s", units, pass, head,
             dtype == GR_F16 ? "f16" : "bf16");
    gpusim_counters counters = {0};
    ((__typeof__(gpusimGetCounters) *)gr_cuda_symbol(device()->api, "gpusimGetCounters"))(
        name, &counters, sizeof counters);
    return counters;
}

static void reset_counters(void) {
    ((__typeof__(gpusimResetCounters) *)gr_cuda_symbol(device()->api, "gpusimResetCounters"))();
}

static const char *expected_units(void) {
    return device()->architecture == 90 ? "wgmma" : "mma";
}

static void run(const char *name, attention_trial t) {
    describe_case("%s", name);
    run_attention_trial(t);
}

TEST_ON_DEVICE(the_engine_takes_the_top_rung) {
    bool has_none = strstr(device()->gpu.model, "GTX");
    for (int i = 0; i < 4; i++) {
        gr_dtype dtype = i % 2 ? GR_BF16 : GR_F16;
        int size = i / 2 ? 72 : 8, head = i / 2 ? 128 : 64;
        reset_counters();
        run_attention_on_tape(
            (attention_trial){dtype, 1, 1, 1, 9, 9, size, GR_CAUSAL_FROM_START, .layout = PACKED},
            false);
        bool taken = !has_none && (dtype == GR_F16 || device()->architecture >= 80);
        for (size_t j = 0; j < GR_COUNT(passes); j++)
            assert_int_equal(counters_of(expected_units(), passes[j], head, dtype).launches, taken);
    }
}

TEST_ON_DEVICE(a_negative_scale_is_left_to_the_ordinary_kernels) {
    reset_counters();
    run("a negative scale", (attention_trial){GR_F16, 1, 1, 1, 9, 9, 8, .scale = -1});
    assert_int_equal(counters_of(expected_units(), "forward", 64, GR_F16).launches, 0);
}

// A mask takes the most shared memory, and these lengths give each pass two blocks or more.
TEST_ON_DEVICE(masks_are_right_in_each_shape_of_block) {
    run("a narrow head",
        (attention_trial){usual_type(), 1, 2, 1, 131, 70, 40, .mask = BOOLEAN_MASK});
    run("a wide head", (attention_trial){usual_type(), 1, 1, 1, 131, 140, 104, GR_CAUSAL_TO_END,
                                         ADDITIVE_MASK, .layout = PACKED});
}

TEST_ON_DEVICE(lengths_are_right_at_the_edges_of_blocks) {
    run("a cache", (attention_trial){GR_F16, 4, 1, 1, 34, 131, 16, GR_CAUSAL_TO_END,
                                     .lengths = (const int32_t[]){0, 33, 64, 129}});
}

// The heads are cut into bands by the room for keys, of which few need be in use.
TEST_ON_DEVICE(heads_are_right_in_bands_of_unequal_width) {
    run("two bands", (attention_trial){usual_type(), 1, 5, 1, 129, 1 << 15, 8,
                                       .lengths = (const int32_t[]){3}, .forward_only = true});
}

TEST_ON_DEVICE(sectors_are_full_and_banks_do_not_conflict) {
    for (int head = 64; head <= 128; head *= 2) {
        reset_counters();
        run("as in a GPT", (attention_trial){usual_type(), 1, 1, 1, 128, 128, head,
                                             GR_CAUSAL_FROM_START, .layout = PACKED});
        for (size_t i = 0; i < GR_COUNT(passes); i++) {
            gpusim_counters c = counters_of(expected_units(), passes[i], head, usual_type());
            assert_int_equal(c.launches, 1);
            assert_true(c.load_bytes >= 0.9 * 32 * (double)c.load_sectors);
            assert_true(c.store_bytes >= 0.9 * 32 * (double)c.store_sectors);
            assert_int_equal(c.bank_conflicts, 0);
        }
    }
}

// Three squares of 128 lie above the diagonal. Each would stream 128 rows of two tensors, and a row
// is one sector.
TEST_ON_DEVICE(causal_blocks_load_nothing_past_the_diagonal) {
    uint64_t sectors[2][GR_COUNT(passes)];
    for (int causal = 0; causal < 2; causal++) {
        reset_counters();
        run("three blocks",
            (attention_trial){usual_type(), 1, 1, 1, 384, 384, 16,
                              .causality = causal ? GR_CAUSAL_FROM_START : GR_NOT_CAUSAL});
        for (size_t i = 0; i < GR_COUNT(passes); i++)
            sectors[causal][i] =
                counters_of(expected_units(), passes[i], 64, usual_type()).load_sectors;
    }
    for (size_t i = 0; i < GR_COUNT(passes); i++)
        assert_true(sectors[1][i] + UINT64_C(3) * 128 * 2 <= sectors[0][i]);
}

int main(int argc, char **argv) {
    const char *name = argc > 1 ? argv[1] : "gpusim:0";
    int status = probe_device(name).exit_status;
    if (status != 0)
        return status;
    context = gr_open(name);
    reference = gr_open("ref");
    cmocka_set_test_filter(argc > 2 ? argv[2] : NULL);
    int failed = RUN_TESTS();
    gr_close(context);
    gr_close(reference);
    return failed != 0;
}
