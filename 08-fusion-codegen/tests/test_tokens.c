// The tokenizer's round trip, whole characters in a stream, and the odds of sampling.
#include "base/alloc.h"
#include "base/testing.h"
#include "base/text.h"
#include "pretrained/folder/files.h"
#include "pretrained/model.h"

#include <math.h>
#include <string.h>

TEST(text_comes_back_in_whole_characters) {
    gr_tokenizer tokenizer = {0};
    gr_error error = {0};
    gr_string_buffer text = {0}, bytes = {0}, back = {0};
    gr_ids ids = {0};
    assert_true(gr_tokenizer_from_folder(&tokenizer, GR_SOURCE_DIR "/tests/samples/tiny-gpt2", 320,
                                         &error));
    for (int code = 1; code < 0x800; code++)
        gr_string_printf(&text, code < 128 ? "%c" : "%c%c", code < 128 ? code : 0xC0 | code >> 6,
                         0x80 | (code & 63));
    gr_string_printf(&text, "灯台 🌊" GR_END_OF_TEXT);
    for (int i = 0; i < 100000; i++) // one word
        gr_string_printf(&text, "the");

    assert_true(gr_encode(&tokenizer, text.text, &ids, &error));
    assert_true(ids.count < text.size - 100000);
    for (size_t i = 0; i < ids.count; i++) {
        size_t before = back.size;
        gr_decode(&tokenizer, ids.items[i], &bytes);
        gr_take_characters(&bytes, false, &back);
        assert_int_equal(gr_valid_length(back.text + before), back.size - before);
    }
    assert_string_equal(back.text, text.text);
    gr_tokenizer_free(&tokenizer);
    gr_free(ids.items);
    gr_string_free(&text), gr_string_free(&bytes), gr_string_free(&back);
}

// The sample's vocabulary, with one more token in it.
static bool prepare_with(gr_tokenizer *tokenizer, json_t *specials, const char *token,
                         gr_error *error) {
    *tokenizer = (gr_tokenizer){.specials = specials};
    tokenizer->vocabulary =
        gr_read_json(GR_SOURCE_DIR "/tests/samples/tiny-gpt2/vocab.json", error);
    if (token)
        json_object_set_new(tokenizer->vocabulary, token, json_integer(7));
    return gr_tokenizer_prepare(tokenizer, 400, error);
}

TEST(the_longest_special_token_wins) {
    gr_tokenizer tokenizer;
    gr_error error = {0};
    gr_ids ids = {0};
    json_t *specials = json_pack("{si si si si}", "<abc", 393, "<a", 391, "é", 394, "<", 390);
    assert_true(prepare_with(&tokenizer, specials, NULL, &error));
    assert_true(gr_encode(&tokenizer, "<abc<ab<é<", &ids, &error));
    const int32_t expected[] = {393, 391, tokenizer.byte_ids['b'], 390, 394, 390};
    assert_int_equal(ids.count, GR_COUNT(expected));
    assert_memory_equal(ids.items, expected, sizeof expected);
    gr_free(ids.items);
    gr_tokenizer_free(&tokenizer);
}

TEST(a_token_too_long_or_with_a_taken_id_is_refused) {
    char token[GR_LONGEST_TOKEN + 2] = "";
    const char *const cases[][2] = {{"twin", "and \"twin\" have the same id"},
                                    {memset(token, 'x', sizeof token - 1), "limit of 1023 bytes"}};
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        gr_tokenizer tokenizer;
        gr_error error = {0};
        assert_false(prepare_with(&tokenizer, json_object(), cases[i][0], &error));
        assert_contains(error.message, cases[i][1]);
        gr_tokenizer_free(&tokenizer);
    }
}

TEST(broken_bytes_are_replaced) {
    gr_string_buffer bytes = {0}, text = {0};
    gr_string_printf(&bytes, "\x80g\xE7\x81h\xF0\x9F\x8C");
    gr_take_characters(&bytes, false, &text);
    assert_string_equal(text.text, "\uFFFDg\uFFFDh");
    gr_take_characters(&bytes, true, &text);
    assert_string_equal(text.text, "\uFFFDg\uFFFDh\uFFFD");
    gr_string_free(&text), gr_string_free(&bytes);
}

static void assert_odds(double temperature, int64_t top_k, const double *odds) {
    enum { COUNT = 4, DRAWS = 1000 };
    double shares[COUNT] = {0}, total = odds[0] + odds[1] + odds[2] + odds[3];
    for (int i = 0; i < DRAWS; i++) {
        float logits[COUNT] = {logf(2), logf(4), 0, logf(3)};
        shares[gr_sample(logits, COUNT, temperature, top_k, (i + 0.5) / DRAWS)] += 1.0 / DRAWS;
    }
    for (int i = 0; i < COUNT; i++)
        assert_close(shares[i], odds[i] / total, 1.1 / DRAWS);
}

TEST(samples_follow_the_odds) {
    assert_odds(1, 0, (double[]){2, 4, 1, 3});
    assert_odds(0.5, 9, (double[]){4, 16, 1, 9});
    assert_odds(1, 2, (double[]){0, 4, 0, 3});
    assert_odds(1, 3, (double[]){2, 4, 0, 3});
    assert_odds(0, 0, (double[]){0, 1, 0, 0});
    assert_odds(1e-300, 0, (double[]){0, 1, 0, 0});
    assert_int_equal(gr_sample((float[]){1, 1, 1}, 3, 1, 2, 0.9), 2); // equals stay together
    assert_int_equal(gr_sample((float[]){1, NAN}, 2, 0, 0, 0), -1);
}
