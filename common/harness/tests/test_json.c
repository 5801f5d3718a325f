// JSON stays valid whatever it is given.
#include "base/testing.h"

#include "base/text.h"
#include "harness/json.h"

#include <math.h>

#define BAD GR_REPLACEMENT_CHARACTER

TEST(strings_are_escaped) {
    static const char *const CASES[][2] = {
        {NULL, "null"},
        {"", "\"\""},
        {"C:\\\"x\"", "\"C:\\\\\\\"x\\\"\""},
        {"a\n\tb\x1b", "\"a\\u000a\\u0009b\\u001b\""},
        {"é∑😀", "\"é∑😀\""},
        {"caf\xE9!", "\"caf" BAD "!\""},         // Latin-1
        {"\xE2\x88", "\"" BAD BAD "\""},         // cut inside a character
        {"\xC0\xA2", "\"" BAD BAD "\""},         // an overlong quote
        {"\xED\xA0\x80", "\"" BAD BAD BAD "\""}, // a surrogate
    };
    for (size_t i = 0; i < GR_COUNT(CASES); i++) {
        char text[64] = {0};
        FILE *out = fmemopen(text, sizeof text, "w");
        gr_json_string(out, CASES[i][0]);
        fclose(out);
        assert_string_equal(text, CASES[i][1]);
    }
}

TEST(only_finite_numbers_are_numbers) {
    const double values[] = {0.5, -2e-7, 0.1F, NAN, -INFINITY};
    char text[64] = {0};
    FILE *out = fmemopen(text, sizeof text, "w");
    for (size_t i = 0; i < GR_COUNT(values); i++) {
        gr_json_number(out, values[i]);
        fputc(' ', out);
    }
    fclose(out);
    assert_string_equal(text, "0.5 -2e-07 0.100000001 null null ");
}
