// What the attention kernel promises beyond its values, which the conformance suite checks: the
// same bits from any way of sharing the work, and memory that grows in step with the length.
#include "cpu_fixture.h"

#include "backend/attention.h"
#include "backend/host.h"
#include "base/alloc.h"
#include "base/testing.h"
#include "tensor/core.h"
#include "threads.h"

#include <gradus/gpt.h>
#include <gradus/loss.h>
#include <gradus/optimizer.h>

#include <math.h>
#include <string.h>

static void run_with_threads(gr_compound *compound, int threads) {
    int before = gr_thread_count();
    gr_set_thread_count(threads);
    run_on_cpu(&(gr_instruction){.kind = GR_COMPOUND, .compound = compound});
    gr_set_thread_count(before);
}

// The outputs are dense.
static void assert_same_bits_on_any_threads(gr_compound *compound) {
    for (int i = 0; i < compound->outputs; i++) {
        const gr_view *out = &compound->out[i];
        size_t size = gr_element_size(out->dtype), bytes = gr_shape_count(&out->shape) * size;
        char *got = (char *)gr_host_memory(out->buffer) + out->offset * size;
        char *alone = gr_alloc(bytes, 1);
        run_with_threads(compound, 1);
        memcpy(alone, got, bytes);
        for (int threads = 2; threads <= 5; threads += 3) {
            memset(got, 0xFF, bytes);
            run_with_threads(compound, threads);
            assert_memory_equal(got, alone, bytes);
        }
        gr_free(alone);
    }
}

static gr_compound forward_of(int64_t queries, int64_t keys, gr_causality causality) {
    gr_shape query_shape = GR_SHAPE(1, 2, queries, 20), key_shape = GR_SHAPE(1, 1, keys, 20);
    return (gr_compound){
        .name = GR_ATTENTION,
        .attributes = {[GR_ATTENTION_SCALE] = 0.7, [GR_ATTENTION_CAUSALITY] = causality},
        .inputs = 3,
        .outputs = 2,
        .in = {random_view(GR_F32, query_shape, PADDED, -1, 1),
               random_view(GR_F32, key_shape, PADDED, -1, 1),
               random_view(GR_F32, key_shape, DENSE, -1, 1)},
        .out = {random_view(GR_F32, query_shape, DENSE, 0, 0),
                random_view(GR_F32, GR_SHAPE(1, 2, queries), DENSE, 0, 0)}};
}

// One thread takes the head of keys whole. More cut it into blocks of queries and blocks of keys.
TEST_WITH(threads_change_no_bit_forward_or_backward, open_cpu, close_cpu) {
    for (gr_causality causality = GR_NOT_CAUSAL; causality <= GR_CAUSAL_TO_END; causality++) {
        gr_compound forward = forward_of(401, 470, causality), backward = forward;
        assert_same_bits_on_any_threads(&forward);
        strcpy(backward.name, GR_ATTENTION_BACKWARD);
        backward.inputs = 6;
        backward.outputs = 3;
        backward.in[3] = forward.out[0];
        backward.in[4] = random_view(GR_F32, forward.out[0].shape, DENSE, -1, 1);
        backward.in[5] = forward.out[1];
        for (int i = 0; i < backward.outputs; i++)
            backward.out[i] = random_view(GR_F32, forward.in[i].shape, DENSE, 0, 0);
        assert_same_bits_on_any_threads(&backward);
        release_views();
    }
}

TEST_WITH(threads_change_no_bit_in_decoding, open_cpu, close_cpu) {
    gr_compound forward = forward_of(3, 1500, GR_CAUSAL_TO_END);
    assert_same_bits_on_any_threads(&forward);
}

static double at(const gr_view *view, int64_t head, int64_t row, int64_t column) {
    return element_of(view, gr_view_offset(view, (int64_t[]){0, head, row, column}));
}

// Against sums in f64. The sizes take each width of strip, and the groups each number of queries
// that share their loads.
TEST_WITH(decoding_reads_a_cache_as_it_lies, open_cpu, close_cpu) {
    enum { KEYS = 301 };
    for (int number = 0; number < 8; number++) {
        gr_dtype dtype = number % 2 ? GR_F16 : GR_F32;
        int64_t group = 1 + number / 2, size = 16 * (1 + number % 3);
        gr_compound forward = {
            GR_ATTENTION, {[GR_ATTENTION_SCALE] = 0.7}, .inputs = 3, .outputs = 2};
        forward.in[0] = random_view(dtype, GR_SHAPE(1, 2 * group, 1, size), DENSE, -1, 1);
        for (int i = 1; i <= 2; i++)
            forward.in[i] = random_view(dtype, GR_SHAPE(1, 2, KEYS, size), PADDED, -1, 1);
        forward.out[0] = random_view(dtype, forward.in[0].shape, DENSE, 0, 0);
        forward.out[1] = random_view(GR_F32, GR_SHAPE(1, 2 * group, 1), DENSE, 0, 0);
        run_with_threads(&forward, 2);
        for (int64_t head = 0; head < 2 * group; head++) {
            double sums[48] = {0}, total = 0;
            for (int64_t key = 0; key < KEYS; key++) {
                double score = 0;
                for (int64_t d = 0; d < size; d++)
                    score +=
                        at(&forward.in[0], head, 0, d) * at(&forward.in[1], head / group, key, d);
                total += exp(0.7 * score);
                for (int64_t d = 0; d < size; d++)
                    sums[d] += exp(0.7 * score) * at(&forward.in[2], head / group, key, d);
            }
            for (int64_t d = 0; d < size; d++)
                assert_close(at(&forward.out[0], head, 0, d), sums[d] / total,
                             dtype == GR_F16 ? 3e-4 : 1e-6);
        }
        release_views();
    }
}

TEST_WITH(a_cache_that_fills_up_allocates_nothing, open_cpu, close_cpu) {
    gr_compound forward = forward_of(1, 1500, GR_CAUSAL_TO_END);
    forward.attributes[GR_ATTENTION_LENGTHS] = 1;
    gr_view length = random_view(GR_I32, GR_SHAPE(1), DENSE, 1, 1);
    forward.in[forward.inputs++] = length;
    run_with_threads(&forward, 1);
    uint64_t allocations = gr_allocation_count();
    for (int keys = 0; keys <= 1500; keys += 100) {
        set_element(&length, length.offset, keys);
        run_with_threads(&forward, 1);
    }
    assert_int_equal(gr_allocation_count(), allocations);
}

TEST_WITH(a_nan_reaches_the_queries_that_see_it_and_no_others, open_cpu, close_cpu) {
    for (int64_t length = 5; length <= 105; length += 100) {
        gr_compound forward = forward_of(length, length, GR_CAUSAL_FROM_START);
        const gr_view *keys = &forward.in[1], *out = &forward.out[0];
        set_element(keys, gr_view_offset(keys, (int64_t[]){0, 0, length - 2, 7}), NAN);
        run_with_threads(&forward, 1);
        for (int64_t query = 0; query < length; query++) {
            double got = element_of(out, gr_view_offset(out, (int64_t[]){0, 1, query, 0}));
            assert_int_equal(isnan(got) != 0, query >= length - 2);
        }
        release_views();
    }
}

static double bytes_asked;
static gr_backend_ops plain_ops;

static gr_buffer *count_bytes(gr_backend *self, size_t bytes, gr_error *error) {
    bytes_asked += (double)bytes;
    return plain_ops.allocate(self, bytes, error);
}

// All that a training step asks for, which is more than it ever holds at once.
static double bytes_of_a_step(int64_t length) {
    gr_context *context = gr_open("cpu");
    gr_module *module = gr_module_create(context, GR_F32);
    gr_gpt *gpt = gr_gpt_create(module, 16, length, 16, 1, 1);
    gr_optimizer *optimizer = gr_adamw(module, 1e-3);
    gr_tensor *tokens = gr_zeros(context, GR_I32, GR_SHAPE(1, length));
    assert_int_equal(gr_synchronize(context), GR_OK);

    gr_backend *cpu = context->backend->inner ? context->backend->inner : context->backend;
    plain_ops = *cpu->ops;
    gr_host_ops(cpu)->allocate = count_bytes;
    bytes_asked = 0;
    gr_tensor *loss = gr_cross_entropy(gr_gpt_forward(gpt, tokens), tokens);
    assert_int_equal(gr_optimizer_backward(optimizer, loss), GR_OK);
    assert_int_equal(gr_optimizer_step(optimizer), GR_OK);
    assert_int_equal(gr_synchronize(context), GR_OK);
    gr_optimizer_destroy(optimizer);
    gr_module_destroy(module);
    gr_close(context);
    return bytes_asked;
}

TEST(a_gpt_steps_memory_grows_in_step_with_its_length) {
    double shorter = bytes_of_a_step(1024), longer = bytes_of_a_step(8192);
    assert_true(shorter > 0);
    if (longer > 8 * shorter || longer >= 8192.0 * 8192 * sizeof(float))
        fail_msg("%.0f bytes for 1,024 tokens, and %.0f for 8,192", shorter, longer);
}
