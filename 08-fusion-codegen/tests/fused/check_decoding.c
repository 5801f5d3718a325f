// A decoding step that is planned once, and replayed. Plain decoding on `reference` is the oracle.
#include "fused.h"

#include <gradus/gpt.h>
#include <gradus/quantize.h>

enum { VOCABULARY = 11, CAPACITY = 6 };

typedef struct decoder {
    gr_module *module;
    gr_gpt *gpt;
    gr_cache *cache;
    gr_tensor *token, *logits;
} decoder;

static decoder ours, theirs;

// Its weights are large, so that a wrong position or a stale key shows in the logits.
static decoder make_decoder(gr_context *owner) {
    decoder d = {.module = gr_module_create(owner, GR_F32)};
    d.gpt = gr_gpt_create_blank(d.module, VOCABULARY, CAPACITY, 8, 2, 2);
    for (int i = 0; i < gr_module_size(d.module); i++) {
        gr_tensor *weight = gr_detach(gr_module_parameter(d.module, i));
        float values[256];
        for (int j = 0; j < gr_count(weight); j++)
            values[j] = (float)gr_random_bits(i, j) * 0x1p-24F - 0.5F;
        gr_write(weight, values, (size_t)gr_count(weight) * sizeof *values);
    }
    d.cache = gr_gpt_cache(d.gpt, 1, CAPACITY);
    d.token = gr_from(owner, GR_I32, GR_SHAPE(1, 1), &(int32_t){0});
    return d;
}

static int begin(void **state) {
    begin_test(state);
    ours = make_decoder(context);
    theirs = make_decoder(reference);
    return 0;
}

static int end(void **state) {
    gr_module_destroy(ours.module);
    gr_module_destroy(theirs.module);
    return end_test(state);
}

static void step(decoder *d) {
    d->logits = gr_gpt_next(d->gpt, d->token, d->cache);
}

static void give(int32_t token) {
    gr_write(ours.token, &token, sizeof token);
    gr_write(theirs.token, &token, sizeof token);
}

static void assert_in_step(gr_tensor *logits) {
    assert_same(logits, theirs.logits, 1e-5);
    assert_int_equal(gr_cache_length(ours.cache), gr_cache_length(theirs.cache));
}

static void plain_step(int32_t token) {
    give(token);
    step(&ours);
    step(&theirs);
    assert_in_step(ours.logits);
}

typedef struct captured {
    gr_replay *replay;
    gr_tensor *logits;
} captured;

static captured capture_step(int32_t token) {
    give(token);
    gr_capture_begin(context);
    step(&ours);
    captured made = {gr_capture_end(context), ours.logits};
    step(&theirs);
    assert_in_step(made.logits);
    return made;
}

static void replayed_step(captured made, int32_t token) {
    give(token);
    gr_replay_run(made.replay);
    step(&theirs);
    assert_in_step(made.logits);
}

TEST_WITH(decoding_is_planned_once, begin, end) {
    plain_step(3);
    int64_t plans = recorder()->plans;
    for (int32_t token = 1; token < CAPACITY; token++)
        plain_step(token);
    assert_int_equal(recorder()->plans, plans);
}

TEST_WITH(decoding_replays_on_the_next_token, begin, end) {
    plain_step(3);
    captured made = capture_step(7);
    replayed_step(made, 1);
    replayed_step(made, 1);
    plain_step(9);
    replayed_step(made, 4);

    assert_refused(gr_replay_run(made.replay),
                   "gr_replay_run: the cache is full: it holds 6 of 6 positions");
    assert_in_step(made.logits);
    gr_cache_reset(ours.cache);
    gr_cache_reset(theirs.cache);
    replayed_step(made, 2);
    replayed_step(made, 8);

    gr_cache_destroy(ours.cache);
    assert_refused(gr_replay_run(made.replay), "its cache has been destroyed");
    gr_replay_destroy(made.replay);
}

// A replay of two steps takes both or neither, and a reset in it is repeated too.
TEST_WITH(decoding_replays_several_changes_in_order, begin, end) {
    for (int resets = 0; resets < 2; resets++) {
        describe_case("%d resets", resets);
        gr_cache_reset(ours.cache);
        gr_cache_reset(theirs.cache);
        plain_step(5);
        gr_capture_begin(context);
        if (resets)
            gr_cache_reset(ours.cache);
        step(&ours);
        step(&ours);
        gr_replay *replay = gr_capture_end(context);
        for (int run = 0; run < 2; run++) {
            if (run > 0) {
                give(6);
                gr_replay_run(replay);
            }
            if (resets)
                gr_cache_reset(theirs.cache);
            step(&theirs);
            step(&theirs);
            assert_in_step(ours.logits);
        }
        if (!resets)
            assert_refused(gr_replay_run(replay), "the cache is full");
        plain_step(2);
        gr_replay_destroy(replay);
    }
}

TEST_WITH(decoding_in_a_capture_that_fails_adds_nothing, begin, end) {
    plain_step(3);
    gr_capture_begin(context);
    step(&ours);
    gr_cache_reset(ours.cache);
    gr_synchronize(context);
    assert_refused(gr_capture_end(context), "cannot wait for the device");
    captured made = capture_step(4);
    replayed_step(made, 5);
    gr_replay_destroy(made.replay);
}

// ---- A Llama, with formatted weights and so a cache in f16

static gr_tensor *weight_in_f16(void *owner, const char *name, gr_shape shape) {
    float values[256];
    int64_t key = 0;
    while (*name)
        key = key * 3 % 1009 + *name++;
    for (int j = 0; j < gr_shape_count(&shape); j++)
        values[j] = (float)gr_random_bits(key, j) * 0x1p-24F - 0.5F;
    return gr_quantize(gr_from(owner, GR_F32, shape, values), "f16");
}

static decoder make_ragged_llama(gr_context *owner) {
    gr_gpt_config config = {GR_FAMILY_LLAMA, VOCABULARY, 2 * CAPACITY, 8, 2, 1, .key_heads = 1};
    decoder d = {.module = gr_module_create(owner, GR_F32)};
    d.gpt = gr_gpt_from_weights(d.module, &config, weight_in_f16, owner);
    d.cache = gr_gpt_cache(d.gpt, 2, CAPACITY);
    gr_tensor *prompts = gr_from(owner, GR_I32, GR_SHAPE(2, 3), (int32_t[]){1, 0, 0, 4, 5, 6});
    gr_gpt_next_ragged(d.gpt, prompts, (int64_t[]){1, 3}, d.cache);
    d.token = gr_from(owner, GR_I32, GR_SHAPE(2, 1), (int32_t[]){7, 8});
    return d;
}

static int begin_llama(void **state) {
    begin_test(state);
    ours = make_ragged_llama(context);
    theirs = make_ragged_llama(reference);
    return 0;
}

// Two devices may round a key to different neighbours in f16.
static void assert_llamas_agree(gr_tensor *logits) {
    step(&theirs);
    assert_same(logits, theirs.logits, 1e-3);
    for (int row = 0; row < 2; row++)
        assert_int_equal(gr_cache_row_length(ours.cache, row),
                         gr_cache_row_length(theirs.cache, row));
}

TEST_WITH(decoding_replays_rows_of_different_lengths, begin_llama, end) {
    gr_capture_begin(context);
    step(&ours);
    captured made = {gr_capture_end(context), ours.logits};
    assert_llamas_agree(made.logits);
    for (int32_t run = 0; run < 4; run++) {
        if (run == 2) {
            gr_cache_truncate(ours.cache, 4);
            gr_cache_truncate(theirs.cache, 4);
        }
        int32_t tokens[] = {run, 9 - run};
        gr_write(ours.token, tokens, sizeof tokens);
        gr_write(theirs.token, tokens, sizeof tokens);
        gr_replay_run(made.replay);
        assert_llamas_agree(made.logits);
    }
    gr_cache_reserve(ours.cache, CAPACITY + 1);
    gr_cache_reserve(theirs.cache, CAPACITY + 1);
    assert_refused(gr_replay_run(made.replay), "moved by gr_cache_reserve");
    gr_replay_destroy(made.replay);
    step(&ours);
    assert_llamas_agree(ours.logits);
}
