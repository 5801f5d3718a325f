// Python's operations on strings. They count in characters, where UTF-8 counts in bytes.
#pragma once

#include "value.h"

// The start of the next character, and of the one before.
static inline const char *after(const char *at) {
    unsigned char first = (unsigned char)*at;
    return at + (first < 0x80 ? 1 : first < 0xE0 ? 2 : first < 0xF0 ? 3 : 4);
}

static inline const char *before(const char *at) {
    do
        at--;
    while ((*at & 0xC0) == 0x80);
    return at;
}

static inline bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

// Unlike strchr, it does not find the zero at the end.
static inline bool is_one_of(char c, const char *set) {
    return c && strchr(set, c);
}

int32_t gr_jinja_code_at(const char *at);
void gr_jinja_append_code(interpreter *j, value *text, int32_t code);
bool gr_jinja_is_space(const char *at);
bool gr_jinja_is_printable(int32_t code);
bool gr_jinja_is_decimal(int32_t code); // a digit, in any script

size_t gr_jinja_count_characters(interpreter *j, value text);
const char *gr_jinja_skip_characters(interpreter *j, const char *at, size_t count);

// The first `part` at or after `from`, or NULL.
const char *gr_jinja_search(interpreter *j, value text, const char *from, value part);

typedef enum side { LEFT = 1, RIGHT = 2, BOTH = 3 } side;

// With no `set` or `separator` given, these go by white space. A negative `most` is no limit.
value gr_jinja_strip(interpreter *j, value text, value set, side sides);
value gr_jinja_split(interpreter *j, value text, value separator, int64_t most);
value gr_jinja_split_lines(interpreter *j, value text);
value gr_jinja_replace(interpreter *j, value text, value old, value replacement, int64_t most);
value gr_jinja_join(interpreter *j, value strings, value separator);

// The method title() starts a word after anything but a letter, and the filter after spaces,
// hyphens and opening brackets only.
typedef enum letter_case { LOWER, UPPER, CAPITALIZED, TITLE_METHOD, TITLE_FILTER } letter_case;

value gr_jinja_change_case(interpreter *j, value text, letter_case wanted);
