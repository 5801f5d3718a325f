// Numbers and characters for files that other programs read.
#include "base/text.h"

#include <locale.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

gr_decimal gr_decimal_of(double number, int digits) {
    // Unlike setlocale, uselocale leaves other threads alone.
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    locale_t usual = uselocale(plain);
    gr_decimal decimal;
    snprintf(decimal.text, sizeof decimal.text, "%.*g", digits, number);
    uselocale(usual);
    if (plain)
        freelocale(plain);
    return decimal;
}

bool gr_parse_decimal(const char *text, double *number) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return false;
    char *end;
    *number = strtod_l(text, &end, plain);
    freelocale(plain);
    return end != text && *end == '\0';
}

static size_t decode(const char *text, uint32_t *code) {
    const unsigned char *bytes = (const unsigned char *)text;
    *code = bytes[0];
    if (bytes[0] < 0xC2 || bytes[0] > 0xF4)
        return bytes[0] < 0x80;

    size_t length = bytes[0] < 0xE0 ? 2 : bytes[0] < 0xF0 ? 3 : 4;
    *code &= 0x7FU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3FU);
    }
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    bool surrogate = *code >= 0xD800 && *code <= 0xDFFF;
    return *code >= least[length] && *code <= 0x10FFFF && !surrogate ? length : 0;
}

size_t gr_character_length(const char *text) {
    uint32_t code;
    return decode(text, &code);
}

size_t gr_valid_length(const char *text) {
    size_t valid = 0;
    while (text[valid] && gr_character_length(text + valid))
        valid += gr_character_length(text + valid);
    return valid;
}

size_t gr_printable_length(const char *text) {
    uint32_t code;
    size_t length = decode(text, &code);
    bool control = code < ' ' || (code > '~' && code < 0xA0);
    return control || code == 0xFFFE || code == 0xFFFF ? 0 : length;
}

char *gr_make_printable(char *text) {
    for (char *at = text; *at;) {
        size_t length = *at == '\n' ? 1 : gr_printable_length(at);
        if (length == 0)
            *at = '?';
        at += length;
    }
    return text;
}

bool gr_json_is_larger(const char *json, size_t length, size_t most) {
    size_t values = 0;
    bool in_string = false;
    for (size_t i = 0; i < length && values <= most; i++) {
        if (json[i] == '"')
            in_string = !in_string;
        else if (in_string)
            i += json[i] == '\\';
        else
            values += json[i] == '{' || json[i] == '[' || json[i] == ',';
    }
    return values > most;
}
