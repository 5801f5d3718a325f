// The causal mask and the KV cache.
#include "base/alloc.h"
#include "suite.h"
#include "tensor/core.h"

#include <math.h>
#include <string.h>

TEST_ON_DEVICE(no_position_sees_a_later_one) {
    model m = create_model();
    gr_tensor *tokens = gr_unsqueeze(gr_arange(context, GR_I32, CONTEXT), 0);
    gr_tensor *logits = gr_gpt_forward(m.gpt, tokens);
    for (int at = 0; at < CONTEXT; at++) {
        describe_case("token %d changed", at);
        gr_tensor *changed = gr_copy(tokens);
        gr_assign(span(changed, at, at + 1), gr_full(context, GR_I32, GR_SCALAR, VOCABULARY - 1));
        gr_tensor *other = gr_gpt_forward(m.gpt, changed);
        assert_same(span(other, 0, at), span(logits, 0, at), 0);
        for (int t = at; t < CONTEXT; t++)
            assert_true(largest_difference(span(other, t, t + 1), span(logits, t, t + 1)) > 1e-5);
    }
}

// A set bit of `cuts` ends a call after that position, so this tries every way to split the text.
TEST_ON_DEVICE(decoding_equals_the_full_pass) {
    model m = create_model();
    gr_cache *cache = gr_gpt_cache(m.gpt, BATCH, CONTEXT);
    for (unsigned cuts = 1U << (CONTEXT - 1); cuts < 1U << CONTEXT; cuts++) {
        describe_case("cuts %#x", cuts);
        gr_tensor *tokens = random_tokens(BATCH, CONTEXT), *full = gr_gpt_forward(m.gpt, tokens);
        gr_cache_reset(cache);
        for (int start = 0, stop = 1; stop <= CONTEXT; stop++) {
            if (!(cuts >> (stop - 1) & 1))
                continue;
            assert_same(gr_gpt_decode(m.gpt, span(tokens, start, stop), cache),
                        span(full, start, stop), 1e-5);
            assert_int_equal(gr_cache_length(cache), stop);
            start = stop;
        }
    }
}

TEST_ON_DEVICE(next_gives_the_last_logits) {
    model m = create_model();
    gr_tensor *tokens = random_tokens(BATCH, 5);
    gr_tensor *last =
        gr_reshape(span(gr_gpt_forward(m.gpt, tokens), 4, 5), GR_SHAPE(BATCH, VOCABULARY));
    gr_gpt_set_dropout(m.gpt, 0.5); // which decoding ignores
    assert_same(gr_gpt_next(m.gpt, tokens, NULL), last, 1e-5);

    gr_cache *cache = gr_gpt_cache(m.gpt, BATCH, 5);
    gr_gpt_next(m.gpt, span(tokens, 0, 3), cache);
    assert_same(gr_gpt_next(m.gpt, span(tokens, 3, 5), cache), last, 1e-5);
    assert_true(gr_record_gradients(context, true));
    gr_cache_destroy(cache);
}

TEST_ON_DEVICE(attention_and_a_block_take_a_cache) {
    gr_module *module = gr_module_create(context, GR_F32);
    gr_attention *attention = gr_attention_create(module, "attention", WIDTH, HEADS);
    gr_block *block = gr_block_create(module, "block", WIDTH, HEADS);
    for (int i = 0; i < gr_module_size(module); i++)
        randomize(gr_module_parameter(module, i));
    gr_cache *first = gr_cache_create(module, BATCH, 4, WIDTH, HEADS);
    gr_cache *second = gr_cache_create(module, BATCH, 4, WIDTH, HEADS);

    gr_tensor *x = gr_uniform(context, GR_F32, GR_SHAPE(BATCH, 4, WIDTH), -1, 1);
    gr_tensor *full = gr_block_forward(block, gr_attention_forward(attention, x, 0, NULL), 0, NULL);
    for (int t = 0; t < 4; t += 2) {
        gr_tensor *y = gr_attention_forward(attention, span(x, t, t + 2), 0, first);
        y = gr_block_forward(block, y, 0, second);
        assert_same(y, span(full, t, t + 2), 1e-5);
        assert_refused(gr_backward(gr_sum(y, GR_ALL_AXES)), "gr_backward");
    }
    assert_refused(gr_attention_forward(attention, x, 0, gr_cache_create(module, BATCH, 4, 8, 4)),
                   "made for 4 heads of width 2, not 2 of width 4");
}

TEST_ON_DEVICE(a_refused_call_leaves_the_cache_as_it_was) {
    model m = create_model();
    gr_tensor *tokens = random_tokens(BATCH, CONTEXT);
    gr_cache *cache = gr_gpt_cache(m.gpt, BATCH, 4);
    gr_gpt_decode(m.gpt, span(tokens, 0, 3), cache);
    assert_refused(gr_gpt_decode(m.gpt, span(tokens, 0, 2), cache),
                   "the cache is full: it holds 3 of 4 positions, and 2 more do not fit");
    assert_refused(gr_gpt_next(m.gpt, span(tokens, 0, 4), cache),
                   "a sequence of 7 tokens is longer than the context of 6");
    assert_refused(gr_gpt_next(m.gpt, random_tokens(3, 1), cache), "a batch of 2, not 3");
    assert_same(gr_gpt_decode(m.gpt, span(tokens, 3, 4), cache),
                span(gr_gpt_forward(m.gpt, tokens), 3, 4), 1e-5);

    assert_refused(gr_gpt_cache(m.gpt, 1, 7), "a capacity of 7 is more than the context of 6");
    assert_refused(gr_gpt_cache(m.gpt, 0, 4), "the batch must be from 1");
    assert_refused(gr_gpt_next(m.gpt, tokens, gr_cache_create(m.module, BATCH, 6, WIDTH, HEADS)),
                   "the cache was made for 1 layers, not 2");
}

TEST_ON_DEVICE(what_a_failed_call_stored_does_no_harm) {
    gr_module *module = gr_module_create(context, GR_F32);
    gr_attention *attention = gr_attention_create(module, "attention", WIDTH, HEADS);
    for (int i = 0; i < gr_module_size(module); i++)
        randomize(gr_module_parameter(module, i));
    gr_cache *cache = gr_cache_create(module, BATCH, 4, WIDTH, HEADS);
    gr_tensor *x = gr_uniform(context, GR_F32, GR_SHAPE(BATCH, 4, WIDTH), -1, 1);
    gr_tensor *full = gr_attention_forward(attention, x, 0, NULL);
    gr_tensor *spoiled = gr_full(context, GR_F32, GR_SHAPE(BATCH, HEADS, 2, WIDTH / HEADS), NAN);

    gr_attention_forward(attention, span(x, 0, 2), 0, cache);
    gr_cache_begin(cache, 1, BATCH, 2, NULL);
    gr_dropout(gr_cache_attend(cache, spoiled, spoiled, spoiled, 0, 0), 2);
    assert_refused(gr_cache_end(cache), "the rate");
    assert_same(gr_attention_forward(attention, span(x, 2, 4), 0, cache), span(full, 2, 4), 1e-5);

    assert_refused((gr_attention_forward(attention, x, 0, cache), gr_cache_reset(cache)), "full");
    assert_same(gr_attention_forward(attention, x, 0, cache), full, 1e-5);
}

TEST_ON_DEVICE(warm_decoding_allocates_nothing) {
    model m = create_model();
    gr_tensor *tokens = random_tokens(1, CONTEXT);
    gr_cache *cache = gr_gpt_cache(m.gpt, 1, CONTEXT);
    uint64_t warm = 0;
    for (int round = 0; round < 3; round++) {
        warm = gr_allocation_count();
        gr_cache_reset(cache);
        for (int t = 0; t < CONTEXT; t++) {
            gr_scope scope = gr_scope_begin(context);
            gr_item(gr_argmax(gr_gpt_next(m.gpt, span(tokens, t, t + 1), cache), -1));
            gr_scope_end(scope);
        }
    }
    assert_int_equal(gr_allocation_count(), warm);
}

// A digest of all that the instructions say but their buffers, which must not change from token to
// token. Then a back end can plan a step once, and replay it.
static const gr_backend_ops *real_ops;
static uint64_t digest;

static void digest_view(const gr_view *view) {
    uint64_t constant = 0;
    if (!view->buffer)
        memcpy(&constant, &view->constant, sizeof constant);
    digest = gr_scramble(digest ^ constant) + 16 * (uint64_t)view->offset + view->dtype;
    for (int axis = 0; axis < view->shape.rank; axis++)
        digest =
            gr_scramble(digest + (uint64_t)view->shape.sizes[axis]) + (uint64_t)view->strides[axis];
}

static bool digest_and_run(gr_backend *backend, const gr_instruction *instruction,
                           gr_error *error) {
    digest = gr_scramble(digest + instruction->kind);
    if (instruction->kind == GR_MAP)
        digest += instruction->map;
    const gr_compound *compound = instruction->kind == GR_COMPOUND ? instruction->compound : NULL;
    digest_view(compound ? compound->out : &instruction->out);
    for (int i = 0; i < (compound ? compound->inputs : instruction->inputs); i++)
        digest_view(compound ? &compound->in[i] : &instruction->in[i]);
    return real_ops->run(backend, instruction, error);
}

TEST_ON_DEVICE(the_position_is_in_no_instruction) {
    model m = create_model();
    gr_tensor *tokens = random_tokens(BATCH, CONTEXT);
    real_ops = context->backend->ops;
    static gr_backend_ops watched;
    watched = *real_ops;
    watched.run = digest_and_run;
    context->backend->ops = &watched;

    for (int time = 1; time <= 2; time++) {
        gr_cache *cache = gr_gpt_cache(m.gpt, BATCH, CONTEXT);
        uint64_t first = 0;
        for (int t = 0; t < CONTEXT; t += time) {
            gr_tensor *next = gr_copy(span(tokens, t, t + time));
            digest = 0;
            gr_gpt_next(m.gpt, next, cache);
            first = t == 0 ? digest : first;
            assert_true(digest != 0 && digest == first);
        }
    }
    context->backend->ops = real_ops;
}

TEST_ON_DEVICE(decoding_works_at_half_precision) {
    model m = create_model();
    gr_tensor *tokens = random_tokens(BATCH, CONTEXT), *full = gr_gpt_forward(m.gpt, tokens);
    gr_set_precision(context, GR_PRECISION_F16);
    gr_cache *cache = gr_gpt_cache(m.gpt, BATCH, CONTEXT);
    for (int t = 0; t < CONTEXT; t += 3)
        assert_same(gr_gpt_decode(m.gpt, span(tokens, t, t + 3), cache), span(full, t, t + 3),
                    8 * epsilon_of(GR_F16));
}

TEST_ON_DEVICE(decoding_does_not_round_its_logits) {
    model m = create_model();
    gr_set_precision(context, GR_PRECISION_BF16);
    gr_tensor *tokens = random_tokens(BATCH, CONTEXT), *logits = gr_gpt_decode(m.gpt, tokens, NULL);
    gr_tensor *rounded = gr_cast(gr_cast(logits, GR_BF16), GR_F32);
    assert_true(largest_difference(logits, rounded) > 0);
    assert_same(gr_gpt_forward(m.gpt, tokens), logits, epsilon_of(GR_BF16));
}

TEST_ON_DEVICE(half_precision_weights_decode) {
    model m = create_model();
    gr_tensor *tokens = random_tokens(BATCH, CONTEXT), *full = gr_gpt_forward(m.gpt, tokens);
    for (gr_dtype dtype = GR_F16; dtype <= GR_BF16; dtype++) {
        gr_module *module = gr_module_create(context, dtype);
        gr_gpt *gpt = gr_gpt_create_blank(module, VOCABULARY, CONTEXT, WIDTH, HEADS, LAYERS);
        for (int i = 0; i < gr_module_size(module); i++)
            overwrite(gr_module_parameter(module, i),
                      gr_cast(gr_module_parameter(m.module, i), dtype));
        gr_cache *cache = gr_gpt_cache(gpt, BATCH, CONTEXT);
        for (int t = 0; t < CONTEXT; t += 3)
            assert_same(gr_gpt_decode(gpt, span(tokens, t, t + 3), cache), span(full, t, t + 3),
                        8 * epsilon_of(dtype));
    }
}
