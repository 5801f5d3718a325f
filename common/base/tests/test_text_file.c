// UTF-16 in both byte orders, whole and broken, and encodings that are named.
#include "base/alloc.h"
#include "base/testing.h"
#include "base/text_file.h"

#include <stdio.h>
#include <uchar.h>

static char *read_units(const char16_t *units, size_t bytes, size_t swap, gr_error *error) {
    const char *path = "text-file-test";
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    for (size_t i = 0; i < bytes; i++)
        fputc(units[i / 2] >> 8 * (i % 2 ^ swap) & 255, file);
    fclose(file);
    char *text = gr_read_text(path, NULL, &(size_t){0}, error);
    remove(path);
    return text;
}

TEST(every_length_of_character_is_converted) {
    const char16_t units[] = u"\uFEFFz\x7F\x80\u07FF\u0800\uFFFF\U00010000\U0010FFFF\r\n";
    for (size_t swap = 0; swap < 2; swap++) {
        char *text = read_units(units, sizeof units - 2, swap, &(gr_error){0});
        assert_non_null(text);
        assert_string_equal(text, "z\x7F\xC2\x80\u07FF\u0800\uFFFF\U00010000\U0010FFFF\n");
        gr_free(text);
    }
}

TEST(half_a_character_is_refused) {
    const char16_t cases[][4] = {
        {0xFEFF, 'a', 0xD800, 'b'}, {0xFEFF, 'a', 0xDC00, 0xD800}, {0xFEFF, 'a', 0xD800, 0xDC00}};
    const size_t bytes[] = {8, 8, 7};
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        gr_error error = {0};
        assert_null(read_units(cases[i], bytes[i], 0, &error));
        assert_contains(error.message, "line 1 is not UTF-16 text");
    }
}

TEST(another_encoding_must_be_named) {
    const char *const cases[][3] = {
        {"a\r\n\x80 caf\xE9", "windows-1252", "a\n€ café"},
        {"\x95\x5C", "cp932", "表"},
        {"\xF9\xEC\xE5\xED", "windows-1255", "שלום"}, // whose last letter iconv holds back
        {"a\r\ncaf\xE9", NULL, "line 2 is not UTF-8 text; name its encoding, as in --encoding"},
        {"a", "klingon", "knows no encoding \"klingon\""},
    };
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        FILE *file = fopen("text-file-test", "wb");
        assert_non_null(file);
        fputs(cases[i][0], file);
        fclose(file);
        gr_error error = {0};
        char *text = gr_read_text("text-file-test", cases[i][1], &(size_t){0}, &error);
        remove("text-file-test");
        assert_int_equal(text != NULL, i < 3);
        assert_contains(text ? text : error.message, cases[i][2]);
        gr_free(text);
    }
}
