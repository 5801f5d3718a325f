// Text for files that other programs read, whatever the locale or the caller's encoding.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define GR_REPLACEMENT_CHARACTER "\xEF\xBF\xBD" // U+FFFD

typedef struct gr_decimal {
    char text[32];
} gr_decimal;

// As printf's "%.*g" for up to 17 digits, but always with a decimal point, never a comma.
gr_decimal gr_decimal_of(double number, int digits);

// The reverse. False unless the whole text is one number.
bool gr_parse_decimal(const char *text, double *number);

// The length in bytes of the character that `text` starts with, or 0 if that is not UTF-8.
size_t gr_character_length(const char *text);

// How many bytes of UTF-8 come before the first fault or zero.
size_t gr_valid_length(const char *text);

// As gr_character_length, but 0 for a control character too.
size_t gr_printable_length(const char *text);

// Puts ? in place of each byte, other than a line's end, that a terminal might take for a command.
char *gr_make_printable(char *text);

// Parsed, "{}," takes 80 times its bytes, so a limit on JSON's length does not bound memory.
enum { GR_MOST_JSON_VALUES = 2000000 };

// Counts values without parsing them, and stops once there are more than `most`.
bool gr_json_is_larger(const char *json, size_t length, size_t most);
