// Numbers as spreadsheets and people write them: 1,234.5  1 234,5  45%  -$3  (3.00)  12 kg
#include "data/cells.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { EXPONENT_SIZE = 16 };

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool skip_text(const char **at, const char *text) {
    if (**at != *text || strncmp(*at, text, strlen(text)) != 0)
        return false;
    *at += strlen(text);
    return true;
}

// Also the no-break space, and the narrow one.
static bool skip_space(const char **at) {
    return skip_text(at, " ") || skip_text(at, "\xC2\xA0") || skip_text(at, "\xE2\x80\xAF");
}

// Also the typesetter's minus, and the dash that word processors make of a hyphen.
static bool skip_minus(const char **at) {
    return skip_text(at, "-") || skip_text(at, "\xE2\x88\x92") || skip_text(at, "\xE2\x80\x93");
}

static bool take_currency(const char **at, char *unit) {
    static const char *const signs[] = {"$",  "€",   "£",   "¥",   "₹",   "₩",   "₽",
                                        "R$", "US$", "USD", "EUR", "GBP", "CHF", "JPY"};
    for (size_t i = 0; **at && !is_digit(**at) && i < sizeof signs / sizeof *signs; i++) {
        if (skip_text(at, signs[i])) {
            memcpy(unit, signs[i], strlen(signs[i]) + 1);
            return true;
        }
    }
    return false;
}

// Passes a mark between thousands. Three digits must follow it, or two as in India's 1,23,456.
static void skip_group_mark(const char **at, char decimal) {
    const char *next = *at;
    if (!skip_text(&next, decimal == '.' ? "," : ".") && !skip_space(&next) &&
        !skip_text(&next, "'") && !skip_text(&next, "’"))
        return;
    size_t digits = strspn(next, "0123456789");
    if (digits == 3 || (digits == 2 && **at == ',' && next[2] == ','))
        *at = next;
}

// Up to 15 digits are exact in a double, and so is 10 to the 22nd, so their quotient is rounded
// rightly. Other numbers go to strtod, with no decimal mark, so that its locale does not matter.
static double scale_digits(char *digits, size_t count, long power) {
    if (count > 15 || power > 0 || power < -22) {
        snprintf(digits + count, EXPONENT_SIZE, "e%d", (int)power);
        return strtod(digits, NULL);
    }
    double whole = 0, divisor = 1;
    for (size_t i = 0; i < count; i++)
        whole = 10 * whole + (digits[i] - '0');
    for (; power < 0; power++)
        divisor *= 10;
    return whole / divisor;
}

static double take_magnitude(const char **at, char decimal) {
    char plain[GR_LONGEST_VALUE + EXPONENT_SIZE], *to = plain;
    const char *next = *at;
    bool may_group = strspn(next, "0123456789") <= 3 && *next != '0';
    while (is_digit(*next)) {
        *to++ = *next++;
        if (may_group && *next && *next != decimal && !is_digit(*next))
            skip_group_mark(&next, decimal);
    }
    long power = 0;
    if (*next == decimal)
        for (next++; is_digit(*next); power--)
            *to++ = *next++;
    if (to == plain || *next == '.' || *next == ',')
        return NAN;
    if ((*next == 'e' || *next == 'E') && is_digit(next[1 + (next[1] == '-' || next[1] == '+')])) {
        char *end;
        long exponent = strtol(next + 1, &end, 10);
        power += exponent < -9000 ? -9000 : exponent > 9000 ? 9000 : exponent;
        next = end;
    }
    *at = next;
    return scale_digits(plain, (size_t)(to - plain), power);
}

static bool is_letter_of_unit(char c) {
    return ((c | ' ') >= 'a' && (c | ' ') <= 'z') || c == '/' || (unsigned char)c > 127;
}

static void take_unit(const char **at, gr_number *number) {
    skip_space(at);
    size_t length = 0;
    while (is_letter_of_unit((*at)[length]))
        length++;
    if (skip_text(at, "%")) {
        number->unit[0] = '%';
    } else if (!take_currency(at, number->unit) && length > 0 && length < GR_UNIT_SIZE) {
        memcpy(number->unit, *at, length);
        number->unit_is_word = true;
        *at += length;
    }
}

static double read_with_mark(const char *at, char decimal, gr_number *number) {
    gr_number found = {0, 0, "", false};
    bool bracketed = false, negative = false;
    if (!is_digit(*at)) {
        bracketed = skip_text(&at, "(");
        negative = !skip_text(&at, "+") && skip_minus(&at);
        if (take_currency(&at, found.unit)) {
            while (skip_space(&at))
                continue;
            bracketed = bracketed || skip_text(&at, "(");
            negative = negative || skip_minus(&at);
        }
    }
    double value = take_magnitude(&at, decimal);
    if (isnan(value))
        return NAN;
    if (*at && !negative && !bracketed)
        negative = skip_minus(&at);
    if (*at && !*found.unit)
        take_unit(&at, &found);
    if ((bracketed && (negative || !skip_text(&at, ")"))) || *at)
        return NAN;
    memcpy(number->unit, found.unit, sizeof found.unit);
    number->unit_is_word = found.unit_is_word;
    return negative || bracketed ? -value : value;
}

bool gr_parse_number(const char *cell, gr_number *number) {
    *number = (gr_number){NAN, NAN, "", false};
    if (strlen(cell) > GR_LONGEST_VALUE)
        return false;
    number->with_point = read_with_mark(cell, '.', number);
    number->with_comma =
        strpbrk(cell, ".,") ? read_with_mark(cell, ',', number) : number->with_point;
    return !isnan(number->with_point) || !isnan(number->with_comma);
}
