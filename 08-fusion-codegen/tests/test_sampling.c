// Choosing a token, stop texts and generation_config.json: what needs no model.
#include "base/random.h"
#include "base/testing.h"
#include "pretrained/generation/config.h"
#include "pretrained/generation/sampling.h"
#include "pretrained/generation/stops.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST = 1500, DRAWS = 1000 };

static gr_candidate room[MOST];

static gr_generation_config settings(double temperature, int64_t top_k, double top_p,
                                     double min_p) {
    return (gr_generation_config){.do_sample = true,
                                  .temperature = temperature,
                                  .top_k = top_k,
                                  .top_p = top_p,
                                  .min_p = min_p};
}

// The lesson's five tokens have probabilities of 0.1, 0.4, 0.05, 0.3 and 0.15.
static void assert_shares(gr_generation_config config, const double weights[5]) {
    const float logits[] = {logf(2), logf(8), logf(1), logf(6), logf(3)};
    double shares[5] = {0}, total = 0;
    for (int i = 0; i < DRAWS; i++)
        shares[gr_sample(logits, 5, &config, (i + 0.5) / DRAWS, room)] += 1.0 / DRAWS;
    for (int i = 0; i < 5; i++)
        total += weights[i];
    for (int i = 0; i < 5; i++)
        assert_close(shares[i], weights[i] / total, weights[i] ? 1.1 / DRAWS : 0);
}

TEST(each_setting_gives_its_distribution) {
    assert_shares(settings(1, 0, 1, 0), (double[]){2, 8, 1, 6, 3});
    assert_shares(settings(0.5, 0, 1, 0), (double[]){4, 64, 1, 36, 9});
    assert_shares(settings(0, 0, 1, 0), (double[]){0, 1, 0, 0, 0});
    assert_shares(settings(1, 2, 1, 0), (double[]){0, 8, 0, 6, 0});
    assert_shares(settings(1, 9, 0.8, 0), (double[]){0, 8, 0, 6, 3});
    assert_shares(settings(1, 0, 0, 0), (double[]){0, 1, 0, 0, 0});
    assert_shares(settings(1, 0, 1, 0.2), (double[]){2, 8, 0, 6, 3});
    assert_shares(settings(1, 0, 1, 1), (double[]){0, 1, 0, 0, 0});
    assert_shares((gr_generation_config){.temperature = 1, .top_p = 1}, (double[]){0, 1, 0, 0, 0});
}

// In any other order, each of these would keep another set of tokens.
TEST(settings_apply_in_transformers_order) {
    assert_shares(settings(0.5, 0, 0.8, 0), (double[]){0, 64, 0, 36, 0});
    assert_shares(settings(1, 3, 0.8, 0), (double[]){0, 8, 0, 6, 0});
    assert_shares(settings(1, 0, 0.8, 0.3), (double[]){0, 8, 0, 6, 3});
}

static int descending(const void *a, const void *b) {
    return (*(const float *)a < *(const float *)b) - (*(const float *)a > *(const float *)b);
}

// The least logit that stays, found by sorting.
static float least_kept(const float *logits, int count, const gr_generation_config *config) {
    float sorted[MOST];
    qsort(memcpy(sorted, logits, (size_t)count * sizeof *logits), (size_t)count, sizeof *sorted,
          descending);
    int kept = config->top_k > 0 && config->top_k < count ? (int)config->top_k : count;
    while (kept < count && sorted[kept] == sorted[kept - 1])
        kept++;
    double total = 0, passed = 0;
    for (int i = 0; i < kept; i++)
        total += exp(sorted[i] / config->temperature);
    int last = 0;
    while (last + 1 < kept &&
           (passed += exp(sorted[last] / config->temperature)) < config->top_p * total)
        last++;
    return sorted[last];
}

TEST(selection_agrees_with_sorting) {
    gr_random random = {1};
    for (int trial = 0; trial < 200; trial++) {
        int count = 1 + (int)gr_random_below(&random, MOST);
        float logits[MOST];
        for (int i = 0; i < count;
             i++) { // every other trial has many ties, and zeros of both signs
            logits[i] = (float)gr_random_normal(&random);
            logits[i] = trial % 2 ? logits[i] : roundf(4 * logits[i]) / 4;
        }
        const int64_t top_ks[] = {0, 2, 40, 256, 257, 700, 0};
        gr_generation_config config =
            settings(2, top_ks[trial % 7], trial % 3 ? gr_random_uniform(&random, 0, 1) : 1, 0);
        float least = least_kept(logits, count, &config);
        double total = 0, passed = 0;
        for (int i = 0; i < count; i++)
            total += logits[i] >= least ? exp(logits[i] / 2.0) : 0;
        for (int i = 0; i < count; i++) {
            double weight = logits[i] >= least ? exp(logits[i] / 2.0) : 0;
            if (weight > 0 && (logits[i] == least || i % 50 == 0))
                assert_int_equal(
                    gr_sample(logits, count, &config, (passed + weight / 2) / total, room), i);
            passed += weight;
        }
    }
}

TEST(a_banned_token_is_never_drawn_and_a_fault_is_reported) {
    gr_generation_config config = settings(1, 0, 1, 0);
    const float banned[] = {-INFINITY, 1000, -INFINITY};
    assert_int_equal(gr_sample(banned, 3, &config, 0, room), 1);
    assert_int_equal(gr_sample(banned, 3, &config, 1 - 0x1p-53, room), 1);
    assert_int_equal(gr_sample(banned, 1, &config, 0, room), -1);
    assert_int_equal(gr_sample((float[]){1, NAN}, 2, &config, 0, room), -1);
    assert_int_equal(gr_sample((float[]){INFINITY, 1}, 2, &config, 0, room), -1);
}

// After the prompt 0 1 2 and the new tokens 1 1 3 1.
static void assert_penalized(gr_generation_config config, const float expected[5]) {
    float logits[] = {4, 6, -2, 0, 8};
    gr_penalize(logits, 5, &config, (int32_t[]){0, 1, 2, 1, 1, 3, 1}, 7, 3, room);
    assert_memory_equal(logits, expected, sizeof logits);
}

TEST(the_past_weakens_and_bans) {
    const float no = -INFINITY;
    gr_generation_config config = {
        .repetition_penalty = 2, .eos_count = 2, .eos_token_ids = {9, 4}};
    assert_penalized(config, (float[]){2, 3, -4, 0, 8});
    config.repetition_penalty = 1;
    config.no_repeat_ngram_size = 2;
    assert_penalized(config, (float[]){4, no, no, no, 8});
    config.no_repeat_ngram_size = 3;
    config.min_new_tokens = 4;
    config.min_length = 7;
    assert_penalized(config, (float[]){4, 6, -2, 0, 8});
    config.min_new_tokens = 5;
    assert_penalized(config, (float[]){4, 6, -2, 0, no});
    config.min_new_tokens = 0;
    config.min_length = 8;
    assert_penalized(config, (float[]){4, 6, -2, 0, no});
}

TEST(what_may_begin_a_stop_text_waits) {
    gr_generation_config config = {.stop_count = 4, .stop_strings = {"aab", "xyz!", "yz", "éa"}};
    const struct {
        const char *text;
        gr_stop_search expected;
    } cases[] = {{"sky b", {5, false}}, {"sea", {2, false}},  {"baaa", {2, false}},
                 {"aaab.", {1, true}},  {"wxyz!", {2, true}}, {"café", {3, false}},
                 {"", {0, false}}};
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        gr_stop_search found = gr_search_stops(&config, cases[i].text, 0, strlen(cases[i].text));
        assert_int_equal(found.settled, cases[i].expected.settled);
        assert_int_equal(found.is_found, cases[i].expected.is_found);
    }
}

TEST(settings_of_a_file_are_honoured) {
    json_t *file = json_loads(
        "{\"max_new_tokens\": 7, \"max_length\": 9, \"min_new_tokens\": 2, \"min_length\": 5,"
        "\"max_time\": 1.5, \"repetition_penalty\": 1.25, \"no_repeat_ngram_size\": 3,"
        "\"do_sample\": false, \"temperature\": 2, \"top_k\": 20.0, \"top_p\": 0.5, \"min_p\": "
        "0.25,"
        "\"bos_token_id\": 1, \"eos_token_id\": [4, 5], \"stop_strings\": \"end\","
        "\"pad_token_id\": -1, \"num_beams\": 1, \"typical_p\": 1.0, \"bad_words_ids\": null}",
        0, NULL);
    gr_generation_config c = gr_usual_generation_config();
    assert_true(gr_read_generation_config(file, &c, &(gr_error){0}));
    assert_true(c.max_new_tokens == 7 && c.max_length == 9 && c.max_time == 1.5);
    assert_true(c.min_new_tokens == 2 && c.min_length == 0);
    assert_true(c.repetition_penalty == 1.25 && c.no_repeat_ngram_size == 3 && !c.do_sample);
    assert_true(c.temperature == 2 && c.top_k == 20 && c.top_p == 0.5 && c.min_p == 0.25);
    assert_true(c.bos_token_id == 1 && c.eos_count == 2 && c.eos_token_ids[1] == 5);
    assert_int_equal(c.stop_count, 1);
    assert_string_equal(c.stop_strings[0], "end");
    json_decref(file);
}

// First all that transformers writes when it spells out its defaults.
TEST(settings_that_leave_the_text_as_it_is_pass) {
    json_t *file = json_loads(
        "{\"max_length\": 20, \"min_length\": 0, \"do_sample\": false, \"use_cache\": true, "
        "\"early_stopping\": false, \"num_beams\": 1, \"temperature\": 1.0, \"top_k\": 50, "
        "\"top_p\": 1.0, \"typical_p\": 1.0, \"repetition_penalty\": 1.0, "
        "\"length_penalty\": 1.0, \"no_repeat_ngram_size\": 0, "
        "\"encoder_no_repeat_ngram_size\": 0, \"num_return_sequences\": 1, "
        "\"output_scores\": false, \"return_dict_in_generate\": false, "
        "\"remove_invalid_values\": false, \"epsilon_cutoff\": 0.0, \"eta_cutoff\": 0.0, "
        "\"encoder_repetition_penalty\": 1.0, \"num_assistant_tokens\": 20, "
        "\"num_assistant_tokens_schedule\": \"constant\", "
        "\"assistant_confidence_threshold\": 0.4, \"assistant_lookbehind\": 10, "
        "\"target_lookbehind\": 10, \"num_beam_groups\": 1, \"diversity_penalty\": 0.0, "
        "\"generation_kwargs\": {}, \"cache_implementation\": \"hybrid\", "
        "\"assistant_ensemble_weight\": 0.5, \"attn_implementation\": \"flash_attention_2\", "
        "\"trust_remote_code\": true, \"chat_format\": \"chatml\", \"presence_penalty\": 0.0}",
        0, NULL);
    assert_non_null(file);
    gr_generation_config config = gr_usual_generation_config();
    gr_error error = {0};
    gr_read_generation_config(file, &config, &error);
    assert_string_equal(error.message, "");
    json_decref(file);
}

TEST(other_settings_are_refused_by_name) {
    const char *const cases[][2] = {{"num_beams", "4"},
                                    {"typical_p", "0.9"},
                                    {"presence_penalty", "1.5"},
                                    {"bad_words_ids", "[[1]]"},
                                    {"suppress_tokens", "[1]"},
                                    {"top_h", "0.4"},
                                    {"forced_eos_token_id", "2"},
                                    {"presence_penalty", "1.5"},
                                    {"temperature", "-1"},
                                    {"top_p", "1.5"},
                                    {"top_k", "2.5"},
                                    {"top_k", "\"all\""},
                                    {"repetition_penalty", "0"},
                                    {"do_sample", "\"false\""},
                                    {"eos_token_id", "[1,-1]"},
                                    {"eos_token_id", "\"</s>\""},
                                    {"stop_strings", "[\"\"]"},
                                    {"stop_strings", "[1]"},
                                    {"max_new_tokens", "1e300"},
                                    {"cache_implementation", "\"quantized\""}};
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        json_t *file =
            json_pack("{so}", cases[i][0], json_loads(cases[i][1], JSON_DECODE_ANY, NULL));
        gr_generation_config config = gr_usual_generation_config();
        gr_error error = {0};
        assert_false(gr_read_generation_config(file, &config, &error));
        assert_contains(error.message, cases[i][0]);
        json_decref(file);
    }
}
