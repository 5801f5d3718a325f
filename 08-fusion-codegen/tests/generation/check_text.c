// Continuing prompts, and scoring. The oracle is the model with no cache at all.
#include "generation.h"

#include "base/random.h"
#include "base/text.h"
#include "jit/recorder.h"
#include "pretrained/generation/sampling.h"
#include "tensor/core.h"

#include <gradus/ops.h>

#include <stdio.h>
#include <string.h>

enum { MOST_VOCABULARY = 320, LONG = 600 };

static gr_language_model *open_exact(const char *path) {
    return gr_language_model_open_trainable(context, path); // so that its cache is in f32
}

// Every token is the one that plain logits of all before it would give.
static void assert_plain_decoding(const char *path, const gr_completion *c,
                                  const gr_generation_config *config) {
    static float logits[LONG * MOST_VOCABULARY];
    gr_candidate room[MOST_VOCABULARY];
    gr_context *plain = gr_open("cpu");
    gr_language_model *model = gr_language_model_open_trainable(plain, path);
    int64_t time = (int64_t)(checked(c)->prompt_count + c->count) - 1;
    size_t vocabulary = (size_t)gr_language_model_config(model)->vocabulary;
    gr_tensor *ids = gr_from(plain, GR_I32, GR_SHAPE(1, time), c->prompt_ids);
    assert_int_equal(gr_read(gr_gpt_decode(gr_language_model_gpt(model), ids, NULL), logits,
                             (size_t)time * vocabulary * sizeof *logits),
                     GR_OK);
    gr_close(plain);
    gr_random random = {config->seed};
    for (size_t i = 0; i < c->count; i++)
        assert_int_equal(c->ids[i], gr_sample(logits + (c->prompt_count - 1 + i) * vocabulary,
                                              (int32_t)vocabulary, config,
                                              gr_random_uniform(&random, 0, 1), room));
}

// From the second token on there is a replay, and nothing more is planned.
static bool watch_replay(const gr_text_piece *piece, void *user) {
    gr_recorder *before = user, *now = gr_recorder_of(context->backend);
    if (piece->tokens > 2) {
        assert_non_null(now->replays);
        assert_int_equal(now->plans, before->plans);
        if (now->launcher->ops->record) // on a GPU, a token is one graph
            assert_int_equal(now->launches, before->launches + 1);
    }
    *before = *now;
    return true;
}

MODEL_TEST(runs_one_planned_step_again_and_again) {
    gr_language_model *model = open_exact("samples/tiny-qwen3");
    gr_generation_config config = endless(model, 18);
    config.streamer = watch_replay;
    config.user = &(gr_recorder){.plans = 0};
    assert_plain_decoding("samples/tiny-qwen3", gr_generate(model, "The sea", &config), &config);
}

// The sample with a context of 131,072.
static gr_language_model *open_long(void) {
    copy_model("tiny-qwen2", "generation_config.json", "{}");
    assert_int_equal(shell("sed -i 's/\\(max_position_embeddings\": \\)256/\\1131072/' "
                           "changed/config.json && grep -q 131072 changed/config.json"),
                     0);
    return open_exact("changed");
}

MODEL_TEST(long_prompts_and_growing_caches_change_nothing) {
    gr_language_model *model = open_long();
    gr_generation_config config = endless(model, LONG - 10);
    const gr_completion *c = gr_generate(model, "The sea", &config);
    assert_plain_decoding("changed", c, &config);

    config.max_new_tokens = 4; // the prompt is the last result, and takes three chunks
    assert_plain_decoding("changed", gr_generate_from_ids(model, &c->ids, &c->count, 1, &config),
                          &config);
}

MODEL_TEST(scores_in_chunks_are_those_of_one_pass) {
    gr_language_model *model = open_long();
    int32_t ids[LONG];
    float got[LONG - 1], expected[LONG - 1];
    for (int i = 0; i < LONG; i++)
        ids[i] = i * i % 277;
    assert_int_equal(gr_score(model, ids, LONG, 0, got, NULL, NULL), GR_OK);
    gr_tensor *logits = gr_gpt_decode(gr_language_model_gpt(model),
                                      gr_from(context, GR_I32, GR_SHAPE(1, LONG - 1), ids), NULL);
    gr_read(gr_gather(gr_log_softmax(logits, 2), 2,
                      gr_from(context, GR_I32, GR_SHAPE(1, LONG - 1, 1), ids + 1)),
            expected, sizeof expected);
    for (int i = 0; i < LONG - 1; i++)
        assert_close(got[i], expected[i], 1e-5);
}

MODEL_TEST(a_score_looks_back_no_further_than_its_window) {
    gr_language_model *model = open_long();
    int32_t ids[13] = {5, 9, 2, 7, 7, 1, 8, 3, 6, 4, 9, 1, 2};
    float got[12], alone[8];
    assert_int_equal(gr_score(model, ids, 13, 8, got, NULL, NULL), GR_OK);
    assert_int_equal(gr_score(model, ids + 4, 9, 0, alone, NULL, NULL), GR_OK);
    for (int i = 4; i < 8; i++)
        assert_close(got[4 + i], alone[i], 1e-5);
    assert_int_equal(gr_score(model, ids, 13, 131073, got, NULL, NULL), GR_INVALID);
    assert_refusal(NULL, "the window is 131073, and the model's context is 131072");
}

static void assert_batch_is_singles(const char *path, const char *const prompts[3],
                                    gr_generation_config config) {
    const gr_completion *batch = gr_generate_batch(open_exact(path), prompts, 3, &config);
    gr_language_model *other = open_exact(path);
    for (size_t r = 0; r < 3; r++, config.seed++) {
        const gr_completion *single = gr_generate(other, prompts[r], &config);
        assert_same_tokens(checked(batch) + r, single);
        assert_int_equal(batch[r].finish_reason, single->finish_reason);
        assert_int_equal(batch[r].length, single->length);
        assert_memory_equal(batch[r].text, single->text, single->length + 1);
    }
}

MODEL_TEST(runs_a_batch_as_its_single_prompts) {
    char wide[101] = "";
    memset(wide, '=', 100); // two chunks, of which the second has nothing for the other rows
    assert_batch_is_singles("samples/tiny-llama", (const char *[]){"The sea", wide, ""},
                            endless(open_exact("samples/tiny-llama"), 18));
}

// The context is 24, so each row starts again at times of its own, also after others have ended.
MODEL_TEST(rows_of_a_batch_end_and_pass_the_context_on_their_own) {
    gr_language_model *model = open_exact("samples/tiny-gpt2");
    gr_generation_config config = endless(model, 60);
    const char *const prompts[] = {"The sea", "====================", "A"};
    assert_batch_is_singles("samples/tiny-gpt2", prompts, config);
    config.eos_token_ids[config.eos_count++] =
        checked(gr_generate(model, "The sea", &config))->ids[5];
    assert_batch_is_singles("samples/tiny-gpt2", prompts, config);
}

MODEL_TEST(any_end_token_of_the_file_stops_the_text) {
    gr_language_model *model = open_exact("samples/tiny-gpt2");
    gr_generation_config config = endless(model, 12);
    const gr_completion *whole = checked(gr_generate(model, "The sea", &config));
    char text[128];
    snprintf(text, sizeof text, "{\"eos_token_id\": [50256, %d], \"temperature\": 1}",
             whole->ids[6]);
    copy_model("tiny-gpt2", "generation_config.json", text);
    const gr_completion *cut = checked(gr_generate(open_exact("changed"), "The sea", NULL));
    assert_int_equal(cut->finish_reason, GR_FINISH_EOS);
    assert_int_equal(cut->count, 7);
    assert_string_equal(cut->text, gr_tokenizer_decode(gr_language_model_tokenizer(model),
                                                       whole->ids, 6, false, NULL));

    snprintf(text, sizeof text,
             "sed -i 's/eos_token_id\": 0/eos_token_id\": %d/' changed/config.json", whole->ids[6]);
    assert_int_equal(shell("rm changed/generation_config.json") || shell(text), 0);
    gr_language_model *without_file = open_exact("changed");
    config = gr_generation_config_of(without_file);
    config.temperature = 1;
    assert_same_tokens(gr_generate(without_file, "The sea", &config), cut);
}

MODEL_TEST(lengths_follow_the_file) {
    copy_model("tiny-gpt2", "generation_config.json", "{\"max_length\": 9, \"eos_token_id\": []}");
    gr_language_model *model = open_exact("changed");
    assert_int_equal(checked(gr_generate(model, "===", NULL))->count, 6);
    assert_refusal(gr_generate(model, "=========", NULL), "max_length is 9");
    gr_generation_config config = endless(model, 0);
    assert_string_equal(checked(gr_generate(model, "===", &config))->text, "");
    config.max_new_tokens = 20;
    assert_int_equal(checked(gr_generate(model, "===", &config))->count, 20);
    config.max_time = 1e-9;
    assert_int_equal(checked(gr_generate(model, "===", &config))->count, 1);
}

typedef struct listener {
    char text[1024];
    size_t length, last_token;
} listener;

static bool hear(const gr_text_piece *piece, void *user) {
    listener *l = user;
    for (size_t at = 0; at < piece->length; at += gr_character_length(piece->text + at))
        assert_true(gr_character_length(piece->text + at) > 0);
    assert_int_equal(piece->text[piece->length], 0);
    memcpy(l->text + l->length, piece->text, piece->length);
    l->length += piece->length;
    return piece->tokens != l->last_token;
}

static const gr_completion *stream(gr_language_model *model, gr_generation_config config) {
    listener heard = {.length = 0};
    config.streamer = hear;
    config.user = &heard;
    const gr_completion *c = checked(gr_generate(model, "The sea", &config));
    assert_int_equal(heard.length, c->length);
    assert_memory_equal(heard.text, c->text, c->length + 1);
    return c;
}

// Each run of three characters of the text serves as a stop text, and so does a near miss of it.
MODEL_TEST(the_stream_ends_before_a_stop_text) {
    gr_language_model *model = open_exact("samples/tiny-gpt2");
    gr_generation_config config = endless(model, 12);
    const char *whole = stream(open_exact("samples/tiny-gpt2"), config)->text;
    char stop[16];
    config.stop_strings[config.stop_count++] = stop;
    assert_true(strlen(whole) > 12);
    for (const char *start = whole; *start; start += gr_character_length(start)) {
        int size = 0;
        for (int i = 0; i < 3 && start[size]; i++)
            size += (int)gr_character_length(start + size);
        snprintf(stop, sizeof stop, "%.*s", size, start);
        const gr_completion *c = stream(model, config);
        assert_int_equal(c->finish_reason, GR_FINISH_STOP);
        assert_int_equal(c->length, strstr(whole, stop) - whole);
        snprintf(stop, sizeof stop, "%.*s☃", size, start);
        assert_string_equal(stream(model, config)->text, whole);
    }
}

MODEL_TEST(a_streamer_can_end_the_run) {
    gr_language_model *model = open_exact("samples/tiny-gpt2");
    gr_generation_config config = endless(model, 12);
    config.streamer = hear;
    config.user = &(listener){.last_token = 5};
    const gr_completion *c = checked(gr_generate(model, "The sea", &config));
    assert_int_equal(c->finish_reason, GR_FINISH_CANCELLED);
    assert_int_equal(c->count, 5);
}

MODEL_TEST(bad_prompts_and_settings_are_refused) {
    gr_language_model *model = open_exact("samples/tiny-gpt2");
    gr_generation_config config = endless(model, 2);
    const int32_t *ids = (const int32_t[]){1, 320};
    assert_refusal(gr_generate(model, NULL, &config), "prompt 0 is NULL");
    assert_refusal(gr_generate(model, "\xFF", &config), "UTF-8");
    assert_refusal(gr_generate_batch(model, NULL, 0, &config), "at least one prompt");
    assert_refusal(gr_generate_from_ids(model, &ids, &(size_t){2}, 1, &config), "the id 320");
    config.top_p = 2;
    assert_refusal(gr_generate(model, "", &config), "gr_generate: top_p must be");
    assert_refusal(gr_chat_create(model, NULL), "has no chat template");
    assert_null(gr_generate(NULL, "", NULL));
}
