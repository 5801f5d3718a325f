// A context that only counts. test_cost_gpusim.c holds its counts to those of kernels that run.
#include "base/testing.h"
#include "cost/gpt_step.h"

#include <gradus/file.h>
#include <gradus/fusion.h>
#include <gradus/layers.h>
#include <gradus/ops.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void assert_cost(gr_context *context, int64_t launches, double operations, double bytes) {
    const gr_cost *cost = gr_take_cost(context);
    assert_string_equal(gr_error_message(context), "");
    assert_int_equal(cost->launches, launches);
    assert_int_equal((int64_t)cost->operations, (int64_t)operations);
    assert_int_equal((int64_t)cost->bytes, (int64_t)bytes);
}

static gr_tensor *zeros(gr_context *context, gr_dtype dtype, gr_shape shape) {
    gr_tensor *x = gr_zeros(context, dtype, shape);
    gr_take_cost(context);
    return x;
}

static void chain(gr_context *context, gr_tensor *x) {
    gr_scope scope = gr_scope_begin(context);
    gr_scope_return(scope, gr_add(gr_mul(gr_exp(x), x), x));
}

// A has a tebibyte.
TEST(a_product_of_any_size_costs_its_three_matrices) {
    gr_context *context = gr_open_counter(NULL);
    gr_tensor *a = zeros(context, GR_F32, GR_SHAPE(1 << 20, 1 << 18));
    gr_matmul(a, zeros(context, GR_F32, GR_SHAPE(1 << 18, 1 << 10)));
    assert_cost(context, 1, 0x1p49, 4 * (0x1p38 + 0x1p28 + 0x1p30));
    const gr_cost *cost = gr_take_cost(context);
    assert_string_equal(cost->card, "H100");
    assert_int_equal(cost->kernel_count, 0);
    assert_int_equal(cost->peak_bytes >> 20, (1 << 20) + (1 << 10) + (1 << 12));
    gr_close(context);
}

TEST(fusion_saves_launches_and_bytes_but_no_operations) {
    gr_context *context = gr_open_counter("t4");
    gr_tensor *x = zeros(context, GR_F32, GR_SHAPE(1000));
    chain(context, x);
    assert_cost(context, 1, 3000, 2 * 4000);
    gr_set_fusion(context, false);
    chain(context, x);
    assert_cost(context, 3, 3000, (2 + 3 + 3) * 4000);
    gr_close(context);
}

TEST(gaps_and_repeats_are_not_counted) {
    gr_context *context = gr_open_counter(NULL);
    gr_set_fusion(context, false);
    gr_tensor *table = zeros(context, GR_F32, GR_SHAPE(100, 30));
    gr_tensor *row = zeros(context, GR_F32, GR_SHAPE(10)),
              *odd = zeros(context, GR_F32, GR_SHAPE(1000003));
    gr_tensor *indices = zeros(context, GR_I32, GR_SHAPE(5));
    gr_add(gr_slice(table, 1, 10, 20, 1), row);
    assert_cost(context, 1, 1000, 4 * (1000 + 10 + 1000));
    gr_gather_rows(table, indices);
    assert_cost(context, 1, 0, 4 * (5 + 150 + 150));
    gr_exp(odd); // whose last three elements make no whole vector
    assert_cost(context, 2, 1000003, 2 * 4 * 1000003);
    gr_close(context);
}

// Each of the table's rows is one block of Q8_0.
TEST(formatted_weights_cost_their_blocks) {
    enum { ROWS = 280, WIDTH = 32, ROW_BYTES = 34 };
    gr_context *context = gr_open_counter(NULL);
    gr_file *file =
        gr_file_open(context, gr_source_path(GR_SOURCE_DIR "/tests/samples/tiny-llama.gguf"));
    gr_tensor *table = gr_file_map(file, "token_embd.weight");
    gr_file_close(file);
    gr_gather_rows(table, zeros(context, GR_I32, GR_SHAPE(5)));
    assert_cost(context, 1, 0, 5 * (4 + ROW_BYTES + 4 * WIDTH));
    for (int rows = 1; rows <= 100; rows *= 100) {
        gr_affine(zeros(context, GR_F32, GR_SHAPE(rows, WIDTH)), table, NULL);
        assert_cost(context, 1, 2 * rows * WIDTH * ROWS,
                    ROWS * ROW_BYTES + 4 * rows * (WIDTH + ROWS));
    }
    gr_close(context);
}

TEST(each_replay_costs_what_was_captured) {
    gr_context *context = gr_open_counter(NULL);
    gr_tensor *x = zeros(context, GR_F32, GR_SHAPE(1000));
    gr_capture_begin(context);
    chain(context, x);
    gr_replay *replay = gr_capture_end(context);
    assert_cost(context, 1, 3000, 8000);
    for (int i = 0; i < 5; i++)
        gr_replay_run(replay);
    const gr_cost *cost = gr_take_cost(context);
    assert_int_equal(cost->kernel_count, 1);
    assert_int_equal(cost->kernels->launches, 5);
    assert_string_equal(cost->kernels->ops, "exp, mul, add");
    gr_close(context);
}

TEST(it_gives_no_value_and_no_time) {
    gr_context *context = gr_open_counter(NULL);
    gr_tensor *x = gr_from(context, GR_F32, GR_SHAPE(1, 1), (float[]){3});
    gr_gather_rows(x, gr_zeros(context, GR_I32, GR_SHAPE(1)));
    assert_int_equal(gr_synchronize(context), GR_OK);
    assert_true(isnan(gr_item(x)));
    assert_contains(gr_error_message(context), "count:h100 only counts, so it has no values");
    gr_clear_error(context);
    assert_int_equal(gr_set_profiling(context, true), GR_INVALID);
    assert_contains(gr_error_message(context), "it has no times");
    gr_close(context);
}

TEST(mistakes_are_named) {
    gr_context *context = gr_open_counter("h1000");
    assert_null(gr_take_cost(context));
    assert_contains(gr_error_message(context), "unknown card \"h1000\"; there are h100, ");
    gr_close(context);
    const char *const others[] = {"cpu", "fused:cpu"};
    for (size_t i = 0; i < GR_COUNT(others); i++) {
        assert_null(gr_take_cost(context = gr_open(others[i])));
        assert_contains(gr_error_message(context), "gr_open_counter");
        gr_close(context);
    }
}

TEST(gpt2_keeps_within_its_budget) {
    gr_context *context = gr_open_counter("h100");
    gr_set_precision(context, GR_PRECISION_BF16);
    gr_gpt_trainer trainer = gr_start_gpt_trainer(context, gr_gpt2_presets[0], 8, 1024);
    const gr_cost *cost = gr_count_gpt_step(&trainer);
    assert_string_equal(gr_error_message(context), "");
    assert_int_equal(gr_module_weights(trainer.module), 124439808);
    assert_in_range(cost->launches, 1, 400);
    assert_in_range((uint64_t)cost->bytes, 1, 32000000000);
    assert_in_range(cost->peak_bytes, 1, UINT64_C(8) << 30);
    for (const gr_kernel_cost *k = cost->kernels; k < cost->kernels + cost->kernel_count; k++) {
        assert_null(strstr(k->kernel, "pack"));
        assert_true(k->bytes > 0); // or its launch has not said
    }
    gr_close(context);
}

TEST(it_needs_no_compiler) {
    setenv("GRADUS_NVRTC", "/nowhere", 1);
    gr_context *context = gr_open_counter(NULL);
    chain(context, zeros(context, GR_F32, GR_SHAPE(7, 11)));
    assert_cost(context, 1, 3 * 77, 8 * 77);
    gr_close(context);
    unsetenv("GRADUS_NVRTC");
}
