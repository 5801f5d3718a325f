// Encoding and decoding. common/peers/check_tokenizers.py holds each setting to its peers.
#include "tokenizer/scratch.h"

#include "base/string_buffer.h"
#include "base/text.h"

#include <string.h>

SCRATCH_TEST(a_stream_gives_the_text_back_in_whole_characters) {
    put_tiny("{}");
    gr_tokenizer *tokenizer = open_folder();
    gr_string_buffer text = {0}, back = {0};
    for (int code = 1; code < 0x800; code++)
        gr_string_printf(&text, code < 128 ? "%c" : "%c%c", code < 128 ? code : 0xC0 | code >> 6,
                         0x80 | (code & 63));
    gr_string_printf(&text, "灯台 🌊<|endoftext|> the sea");

    size_t count, length;
    const int32_t *ids = gr_tokenizer_encode(tokenizer, text.text, true, &count);
    gr_decode_stream *stream = gr_decode_stream_create(tokenizer, false);
    for (size_t i = 0; i < count; i++) {
        const char *piece = gr_decode_stream_step(stream, ids[i], &length);
        assert_int_equal(gr_valid_length(piece), length);
        gr_string_append(&back, piece, length);
    }
    assert_string_equal(gr_decode_stream_finish(stream, NULL), "");
    assert_string_equal(back.text, text.text);
    assert_string_equal(gr_tokenizer_decode(tokenizer, ids, count, false, NULL), text.text);
    assert_contains(gr_tokenizer_decode(tokenizer, ids, count, true, NULL), "🌊 the sea");
    gr_string_free(&text), gr_string_free(&back);
}

SCRATCH_TEST(broken_bytes_are_replaced_and_unknown_ids_say_nothing) {
    put_tiny("{}");
    gr_tokenizer *tokenizer = open_folder();
    gr_decode_stream *stream = gr_decode_stream_create(tokenizer, false);
    // The letters of the bytes 80, 67, E7, 81, 68 and F0, and what each gives.
    const char *const steps[][2] = {{"Ģ", "\uFFFD"}, {"g", "g"},       {"ç", ""},
                                    {"ģ", ""},       {"h", "\uFFFDh"}, {"ð", ""}};
    for (size_t i = 0; i < GR_COUNT(steps); i++) {
        int32_t id = gr_tokenizer_token_to_id(tokenizer, steps[i][0]);
        assert_string_equal(gr_decode_stream_step(stream, id, NULL), steps[i][1]);
    }
    assert_string_equal(gr_decode_stream_finish(stream, NULL), "\uFFFD");
    gr_decode_stream_destroy(stream);

    size_t length;
    const int32_t ids[] = {-1, gr_tokenizer_token_to_id(tokenizer, "Ā"), 320, 1};
    assert_memory_equal(gr_tokenizer_decode(tokenizer, ids, 4, false, &length), "\0!", 3);
    assert_int_equal(length, 2);
}

SCRATCH_TEST(the_longest_added_token_wins) {
    put_tiny("{}");
    put_json("added_tokens.json", "{'<abc': 320, '<a': 321, 'café': 322}");
    gr_tokenizer *tokenizer = open_folder();
    assert_string_equal(tokens_of(tokenizer, "<abc<ab<café<"), "[<abc][<a][b][<][café][<]");
    assert_string_equal(gr_tokenizer_decode(tokenizer, (int32_t[]){322}, 1, true, NULL), "café");
}

SCRATCH_TEST(added_tokens_follow_their_flags) {
    put_tiny("{'normalizer': {'type': 'Lowercase'}, 'added_tokens': ["
             "{'id': 320, 'content': 'LL', 'normalized': false, 'lstrip': true},"
             "{'id': 321, 'content': 'RR', 'normalized': false, 'rstrip': true},"
             "{'id': 322, 'content': 'WW', 'normalized': false, 'single_word': true},"
             "{'id': 323, 'content': 'Zz', 'normalized': true}]}");
    gr_tokenizer *tokenizer = open_folder();
    assert_string_equal(tokens_of(tokenizer, "1 \t\u3000LL 2"), "[1][LL][Ġ][2]");
    assert_string_equal(tokens_of(tokenizer, "1 RR \n2"), "[1][Ġ][RR][2]");
    assert_string_equal(tokens_of(tokenizer, "WW.1WW.WW_"), "[WW][.][1][w][w][.][w][w][_]");
    assert_string_equal(tokens_of(tokenizer, "zZ"), "[Zz]");
}

SCRATCH_TEST(plain_and_marked_text_spells_no_special_token) {
    put_tiny("{'added_tokens': [{'id': 320, 'content': '<1>', 'special': true},"
             "{'id': 321, 'content': '<2>', 'special': true, 'normalized': true},"
             "{'id': 322, 'content': '<3>'}, {'id': 323, 'content': 'Ω', 'special': true}]}");
    gr_tokenizer *tokenizer = open_folder();
    size_t count;
    const int32_t *ids = gr_tokenizer_encode_plain(tokenizer, "<1><2><3>", false, &count);
    assert_string_equal(spell(tokenizer, ids, count), "[<][1][>][<][2][>][<3>]");
    ids = gr_tokenizer_encode_marked(tokenizer, "<1><\3771><2><\3772><2>Ω\377Ω", &count);
    assert_string_equal(spell(tokenizer, ids, count), "[<1>][<][1][>][<2>][<][2][>][<2>][Î][©][Ω]");
}

SCRATCH_TEST(bad_calls_fail_in_the_context) {
    size_t count = 1;
    assert_null(gr_tokenizer_encode(NULL, "a", true, &count));
    assert_int_equal(count, 0);
    assert_null(gr_tokenizer_decode(NULL, NULL, 0, true, NULL));
    assert_null(gr_decode_stream_step(gr_decode_stream_create(NULL, true), 0, NULL));
    assert_null(gr_tokenizer_open(context, folder));
    assert_refused("has no tokenizer");

    put_tiny("{}");
    assert_null(gr_tokenizer_open(context, gr_path_in(folder, "tokenizer.json").text));
    assert_refused("name its folder");
    gr_tokenizer *tokenizer = open_folder();
    assert_non_null(gr_tokenizer_encode(tokenizer, "", true, &count));
    assert_int_equal(count, 0);
    assert_null(gr_tokenizer_encode(tokenizer, "ab\377", true, &count));
    assert_refused("gr_tokenizer_encode: byte 3 of the text is not UTF-8");
    assert_null(gr_tokenizer_encode(tokenizer, NULL, true, &count));
    assert_refused("the text is NULL");
}

int main(void) {
    return gr_run_tests("tests/");
}
