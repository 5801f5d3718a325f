// What a cache can do besides filling up: rows of different lengths, truncating, growing, and f16.
#include "suite.h"

#include <math.h>

static const gr_gpt_config llama = {GR_FAMILY_LLAMA, VOCABULARY, CONTEXT,      WIDTH,
                                    HEADS,           LAYERS,     .hidden = 12, .key_heads = 1};

static gr_tensor *row_of(gr_tensor *x, int64_t row) {
    return gr_slice(x, 0, row, row + 1, 1);
}

// For each row, `counts` of the text's tokens from `starts` on, padded to `time`.
static gr_tensor *continuation(gr_tensor *text, const int64_t *starts, const int64_t *counts,
                               int64_t time) {
    gr_tensor *tokens = gr_full(context, GR_I32, GR_SHAPE(BATCH, time), VOCABULARY - 1);
    for (int row = 0; row < BATCH; row++)
        gr_assign(span(row_of(tokens, row), 0, counts[row]),
                  span(row_of(text, row), starts[row], starts[row] + counts[row]));
    return tokens;
}

TEST_ON_DEVICE(a_ragged_batch_equals_its_prompts_alone) {
    static const struct {
        int64_t time, counts[BATCH];
    } calls[] = {{3, {1, 3}}, {2, {2, 0}}, {2, {0, 2}}, {1, {1, 1}}};
    for (int is_llama = 0; is_llama < 2; is_llama++) {
        model m = is_llama ? create_decoder(&llama) : create_model();
        gr_tensor *text = random_tokens(BATCH, CONTEXT), *full = gr_gpt_forward(m.gpt, text);
        gr_cache *cache = gr_gpt_cache(m.gpt, BATCH, CONTEXT);
        int64_t lengths[BATCH] = {0};
        for (size_t i = 0; i < GR_COUNT(calls); i++) {
            describe_case("%s, call %zu", is_llama ? "Llama" : "GPT-2", i);
            const int64_t *counts = calls[i].counts;
            gr_tensor *tokens = continuation(text, lengths, counts, calls[i].time);
            gr_tensor *logits = calls[i].time > 1 ? gr_gpt_next_ragged(m.gpt, tokens, counts, cache)
                                                  : gr_gpt_next(m.gpt, tokens, cache);
            if (i == 0)
                assert_same(gr_gpt_next_ragged(m.gpt, tokens, counts, NULL), logits, 1e-5);
            for (int row = 0; row < BATCH; row++) {
                int64_t end = lengths[row] += counts[row];
                assert_int_equal(gr_cache_row_length(cache, row), end);
                if (counts[row] > 0)
                    assert_same(gr_unsqueeze(row_of(logits, row), 0),
                                span(row_of(full, row), end - 1, end), 1e-5);
            }
        }
        assert_int_equal(gr_cache_length(cache), CONTEXT);
    }
}

TEST_ON_DEVICE(a_cache_is_truncated_and_grown) {
    model m = create_decoder(&llama);
    gr_tensor *text = random_tokens(BATCH, CONTEXT), *full = gr_gpt_forward(m.gpt, text);
    gr_cache *cache = gr_gpt_cache(m.gpt, BATCH, 4);
    gr_gpt_next(m.gpt, span(text, 0, 2), cache);
    gr_gpt_next_ragged(m.gpt, random_tokens(BATCH, 2), (int64_t[]){0, 2}, cache);
    gr_cache_truncate(cache, 100);
    gr_cache_truncate(cache, 3);
    assert_int_equal(gr_cache_row_length(cache, 0), 2);
    assert_int_equal(gr_cache_row_length(cache, 1), 3);
    gr_cache_truncate(cache, 2);

    assert_refused(gr_gpt_decode(m.gpt, span(text, 2, CONTEXT), cache), "the cache is full");
    assert_refused(gr_cache_reserve(cache, CONTEXT + 1), "more than the context");
    gr_cache_reserve(cache, CONTEXT);
    gr_cache_reserve(cache, 1);
    assert_int_equal(gr_cache_capacity(cache), CONTEXT);
    assert_same(gr_gpt_decode(m.gpt, span(text, 2, CONTEXT), cache), span(full, 2, CONTEXT), 1e-5);
}

// The first key scores far above the second, so the second query also gives the first value.
TEST_ON_DEVICE(a_cache_in_f16_saturates) {
    gr_module *module = gr_module_create(context, GR_F32);
    gr_shape shape = GR_SHAPE(1, 1, 2, 2);
    gr_cache *cache = gr_cache_create_layers(module, 1, shape, GR_F16);
    assert_values(gr_cache_begin(cache, 1, 1, 2, NULL), 0, 0, 1);
    gr_tensor *out = gr_cache_attend(cache, F32(shape, 1, 0, 1e9, 0), F32(shape, 1e9, 0, -1e9, 0),
                                     F32(shape, -INFINITY, 1e5, 1, 2), 0, 1e-6);
    gr_cache_end(cache);
    assert_int_equal(gr_dtype_of(out), GR_F32);
    assert_values(out, 0, -65504, 65504, -65504, 65504);
}

TEST_ON_DEVICE(a_step_that_is_out_of_order_is_refused) {
    gr_module *module = gr_module_create(context, GR_F32);
    gr_shape shape = GR_SHAPE(1, 1, 2, 2);
    gr_cache *cache = gr_cache_create_layers(module, 1, shape, GR_F32);
    gr_tensor *x = gr_zeros(context, GR_F32, shape);
    assert_refused(gr_cache_attend(cache, x, x, x, 0, 0),
                   "between gr_cache_begin and gr_cache_end");
    assert_refused(gr_cache_begin(cache, 1, 1, 1, (int64_t[]){2}), "from 0 to 1, not 2");
    gr_cache_begin(cache, 1, 1, 1, NULL);
    assert_refused(gr_cache_begin(cache, 1, 1, 1, NULL), "in a step already");
    assert_refused(gr_cache_attend(cache, x, x, x, 0, 0), "the time that gr_cache_begin was given");
    assert_refused(gr_cache_reserve(cache, 9), "call gr_cache_end first");
    assert_refused(gr_cache_end(cache), "0 of the cache's 1 layers have attended");
    assert_true(gr_record_gradients(context, true));
    assert_int_equal(gr_cache_length(cache), 0);

    assert_refused(gr_cache_truncate(cache, -1), "the length must be at least 0");
    assert_refused(gr_cache_row_length(cache, 1), "row 1 is out of range for a batch of 1");
    assert_refused(gr_cache_create_layers(module, 1, shape, GR_BF16), "or f16 for a module of f32");
    assert_refused(gr_cache_create_layers(module, 1, GR_SHAPE(1), GR_F32), "the keys must be");
}
