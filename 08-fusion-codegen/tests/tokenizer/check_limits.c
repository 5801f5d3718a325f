// No text and no file makes a tokenizer slow.
#include "scratch.h"

#include "base/string_buffer.h"

static char *repeat(gr_string_buffer *text, const char *before, const char *piece, int times,
                    const char *after) {
    gr_string_clear(text);
    gr_string_printf(text, "%s", before);
    while (times-- > 0)
        gr_string_printf(text, "%s", piece);
    gr_string_printf(text, "%s", after);
    return text->text;
}

static size_t count_ids(const char *changes, const char *piece, int times, const char *after) {
    gr_string_buffer text = {0};
    size_t count;
    put_tiny(changes);
    gr_tokenizer_encode(open_folder(), repeat(&text, "", piece, times, after), true, &count);
    gr_string_free(&text);
    return count;
}

SCRATCH_TEST(long_runs_take_linear_time) {
    assert_int_equal(count_ids("{}", "he", 500000, ""), 500000);
    assert_int_equal(
        count_ids(SPLIT("\\\\s*[\\\\r\\\\n]+|\\\\s+(?!\\\\S)|\\\\s+"), " ", 500000, "x"), 1);
    assert_int_equal(count_ids("{'normalizer': {'type': 'NFC'}}", "\u0301\u0323", 200000, ""),
                     800000);
    assert_int_equal(
        count_ids("{'normalizer': {'type': 'Strip', 'strip_right': true}}", "\t", 500000, "1 "),
        500001);
    assert_int_equal(count_ids("{'added_tokens': [{'id': 320, 'content': '\\t', 'lstrip': true, "
                               "'rstrip': true}]}",
                               "\t", 500000, ""),
                     500000);
}

SCRATCH_TEST(a_slow_pattern_is_stopped) {
    const char *const slow[] = {SPLIT("(a|a)+$"), SPLIT("a*+[bc]|a"), SPLIT("(?=a*+[bc])")};
    for (size_t i = 0; i < GR_COUNT(slow); i++) {
        assert_int_equal(count_ids(slow[i], "a", i ? 20000 : 100, "!"), 0);
        assert_refused("limit of 256 moves for each byte");
    }
}

SCRATCH_TEST(a_normalizer_cannot_blow_a_text_up) {
    gr_string_buffer file = {0};
    repeat(&file, "{'normalizer': {'type': 'Sequence', 'normalizers': [",
           "{'type': 'Replace', 'pattern': {'String': 'a'}, 'content': 'aaaa'},", 30,
           "{'type': 'NFC'}]}}");
    assert_int_equal(count_ids(file.text, "a", 10, ""), 0);
    assert_refused("limit of 64 bytes for each byte");
    gr_string_free(&file);
}

SCRATCH_TEST(a_file_past_a_limit_is_refused) {
    const struct {
        const char *before, *piece, *after, *words;
        int times;
    } cases[] = {
        {"{'model': {'vocab': {'", "x", "': 320}}}", "limit of 1023 bytes", 1024},
        {"{'model': {'vocab': {'far': 2", "0", "}}}", "limit of 2000000", 6},
        {"{'normalizer': {'type': 'Sequence', 'normalizers': [", "{'type': 'NFC'},",
         "{'type': 'NFC'}]}}", "more steps than the limit of 32", 32},
        {"{'normalizer': {'type': 'Replace', 'content': '', 'pattern': {'Regex': '", "a", "'}}}",
         "limit of 4096 bytes", 4097},
    };
    gr_string_buffer file = {0};
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        put_tiny(repeat(&file, cases[i].before, cases[i].piece, cases[i].times, cases[i].after));
        assert_null(gr_tokenizer_open(context, folder));
        assert_refused(cases[i].words);
    }
    gr_string_free(&file);
}
