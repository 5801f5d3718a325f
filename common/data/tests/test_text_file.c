// UTF-16 in both byte orders, whole and broken.
#include "base/alloc.h"
#include "base/testing.h"
#include "data/text_file.h"

#include <stdio.h>
#include <uchar.h>

static char *read_units(const char16_t *units, size_t bytes, size_t swap, gr_error *error) {
    const char *path = "text-file-test";
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    for (size_t i = 0; i < bytes; i++)
        fputc(units[i / 2] >> 8 * (i % 2 ^ swap) & 255, file);
    fclose(file);
    char *text = gr_read_text(path, &(size_t){0}, error);
    remove(path);
    return text;
}

static void every_length_of_character_is_converted(void **state) {
    (void)state;
    const char16_t units[] = u"\uFEFFz\x7F\x80\u07FF\u0800\uFFFF\U00010000\U0010FFFF\r\n";
    for (size_t swap = 0; swap < 2; swap++) {
        char *text = read_units(units, sizeof units - 2, swap, &(gr_error){0});
        assert_non_null(text);
        assert_string_equal(text, "z\x7F\xC2\x80\u07FF\u0800\uFFFF\U00010000\U0010FFFF\n");
        gr_free(text);
    }
}

static void half_a_character_is_refused(void **state) {
    (void)state;
    const char16_t cases[][4] = {
        {0xFEFF, 'a', 0xD800, 'b'}, {0xFEFF, 'a', 0xDC00, 0xD800}, {0xFEFF, 'a', 0xD800, 0xDC00}};
    const size_t bytes[] = {8, 8, 7};
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        gr_error error = {0};
        assert_null(read_units(cases[i], bytes[i], 0, &error));
        assert_contains(error.message, "its UTF-16 is broken at byte 4");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_length_of_character_is_converted),
        cmocka_unit_test(half_a_character_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
