// Formatted weights in traces, programs and replays.
#include "fused.h"
#include "weights.h"

#include "base/alloc.h"

#include <gradus/file.h>

#define WEIGHT_SAMPLES GR_SOURCE_DIR "/../03-tensors/tests/samples/weights.gguf"

enum { OUTPUTS = 8, INPUTS = 256 };

static gr_tensor *layer(gr_context *owner, gr_tensor *x, gr_tensor *weights, gr_tensor *bias) {
    gr_scope scope = gr_scope_begin(owner);
    return gr_scope_return(scope, gr_relu(gr_affine(x, weights, bias)));
}

TEST_ON_DEVICE(formatted_products_take_an_epilogue) {
    gr_shape shape = GR_SHAPE(OUTPUTS, INPUTS);
    EACH_FORMAT (format) {
        // An emulated device has to compile each, so it meets each format at one height.
        for (int height = (int)scaled(0, format % 2); height < 2; height += (int)scaled(1, 2)) {
            describe_case("%s, height %d", gr_layout_of_weights(format).name, height);
            gr_shape rows = GR_SHAPE(height ? 19 : 1, INPUTS);
            gr_tensor *x = exact_inputs(context, rows, 1), *results[2];
            gr_tensor *weights = random_weights(context, format, shape, 2);
            gr_tensor *bias = fractions(context, GR_SHAPE(OUTPUTS), 3);
            for (int compiled = 0; compiled < 2; compiled++) {
                set_interpreting(!compiled);
                results[compiled] = layer(context, x, weights, bias);
            }
            assert_int_equal(count_kernels(), 1);
            assert_same_bits(results[0], results[1]);
            assert_same(results[1],
                        layer(reference, exact_inputs(reference, rows, 1),
                              plain_weights(reference, format, shape, 2),
                              fractions(reference, GR_SHAPE(OUTPUTS), 3)),
                        5e-5);
        }
    }
}

// These two take the same bytes for the same shape, so the traces differ in nothing else.
TEST_ON_DEVICE(formatted_programs_are_told_apart_by_the_format) {
    gr_weight_format formats[] = {GR_WEIGHTS_Q4_0, GR_WEIGHTS_Q4_K};
    gr_shape shape = GR_SHAPE(OUTPUTS, INPUTS), row = GR_SHAPE(1, INPUTS);
    for (size_t i = 0; i < GR_COUNT(formats); i++) {
        gr_tensor *weights = random_weights(context, formats[i], shape, 2);
        gr_tensor *y = gr_affine(exact_inputs(context, row, 1), weights, NULL);
        assert_contains(gr_explain(context, GR_REPORT_TRACE), gr_weight_format_of(weights));
        // 1,024 bytes of inputs, 1,152 of weights and 32 of results.
        assert_contains(gr_explain(context, GR_REPORT_LAUNCHES), ", 2208 bytes: matmul");
        gr_tensor *plain = plain_weights(reference, formats[i], shape, 2);
        assert_same(y, gr_affine(exact_inputs(reference, row, 1), plain, NULL), 5e-5);
    }
}

// Only the trace or the replay still holds the file's bytes when this returns.
static gr_tensor *mapped_row(gr_context *owner, const char *name, gr_tensor *index) {
    gr_scope scope = gr_scope_begin(owner);
    gr_file *file = gr_file_open(owner, gr_source_path(WEIGHT_SAMPLES));
    gr_tensor *row = gr_gather_rows(gr_file_map(file, name), index);
    gr_file_close(file);
    return gr_scope_return(scope, row);
}

TEST_ON_DEVICE(formatted_weights_from_a_file_last_as_long_as_a_replay) {
    gr_tensor *index = gr_zeros(context, GR_I32, GR_SHAPE(1));
    gr_capture_begin(context);
    gr_tensor *row = mapped_row(context, "q5_k", index);
    gr_replay *replay = gr_capture_end(context);
    for (int32_t i = 1; i >= 0; i--) {
        gr_write(index, &i, sizeof i);
        gr_replay_run(replay);
        assert_same(
            row, mapped_row(reference, "q5_k values", gr_full(reference, GR_I32, GR_SHAPE(1), i)),
            0);
    }
    gr_replay_destroy(replay);
}

// The interpreter gives a dead buffer's memory to the next of its size, here 1,024 bytes.
TEST_ON_DEVICE(formatted_weights_from_a_file_are_never_reused_as_memory) {
    set_interpreting(true);
    gr_tensor *row = mapped_row(context, "f16", gr_zeros(context, GR_I32, GR_SHAPE(1)));
    assert_same(gr_negate(gr_negate(row)), row, 0);
    set_interpreting(false);
}

TEST_ON_DEVICE(formatted_products_replay_and_allocate_nothing) {
    gr_shape shape = GR_SHAPE(OUTPUTS, INPUTS), row = GR_SHAPE(1, INPUTS);
    gr_tensor *weights = random_weights(context, GR_WEIGHTS_Q5_0, shape, 2);
    gr_tensor *plain = plain_weights(reference, GR_WEIGHTS_Q5_0, shape, 2);
    gr_tensor *x = exact_inputs(context, row, 0);
    layer(context, x, weights, NULL);
    gr_capture_begin(context);
    gr_tensor *y = layer(context, x, weights, NULL);
    gr_replay *replay = gr_capture_end(context);
    for (uint64_t seed = 1; seed < 4; seed++) {
        gr_assign(x, exact_inputs(context, row, seed));
        assert_ok(context);
        uint64_t allocations = gr_allocation_count();
        gr_replay_run(replay);
        assert_int_equal(gr_allocation_count(), allocations);
        assert_same(y, layer(reference, exact_inputs(reference, row, seed), plain, NULL), 5e-5);
    }
    gr_replay_destroy(replay);
}
