// Writes values as Python's str, repr and json.dumps do.
#include "characters.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

// For a number or an escape, which are short.
GR_PRINTF(3, 4) static void put(interpreter *j, value *out, const char *format, ...) {
    char text[64];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    gr_jinja_append(j, out, string(text));
}

// ---- Floats

// Finds the fewest digits that read back as `x`, and returns the power of ten of the first.
// No decimal point is read or kept, so the locale plays no part.
static int shortest_digits(double x, char digits[static 32]) {
    for (int count = 1;; count++) {
        char text[64], *at = text;
        snprintf(text, sizeof text, "%.*e", count - 1, x);
        uint64_t nearest = 0;
        for (; *at != 'e'; at++)
            nearest = is_digit(*at) ? nearest * 10 + (uint64_t)(*at - '0') : nearest;
        int exponent = (int)strtol(at + 1, NULL, 10);

        // Doubles lie wider apart above a power of two, so the next decimal up may serve instead.
        for (uint64_t tried = nearest; tried <= nearest + 1; tried++) {
            snprintf(text, sizeof text, "%" PRIu64 "e%d", tried, exponent - count + 1);
            if (strtod(text, NULL) == x) {
                snprintf(digits, 32, "%" PRIu64, tried);
                return exponent;
            }
        }
    }
}

static void put_real(interpreter *j, value *out, double x, const char *infinity, const char *nan) {
    static const char zeros[] = "000000000000000";
    if (signbit(x) && !isnan(x))
        put(j, out, "-");
    if (!isfinite(x)) {
        put(j, out, "%s", isnan(x) ? nan : infinity);
        return;
    }
    char digits[32];
    int exponent = shortest_digits(fabs(x), digits), count = (int)strlen(digits);
    gr_jinja_spend(j, 50 * (size_t)count);
    if (exponent < -4 || exponent > 15)
        put(j, out, "%c%s%se%+03d", digits[0], count > 1 ? "." : "", digits + 1, exponent);
    else if (exponent < 0)
        put(j, out, "0.%.*s%s", -exponent - 1, zeros, digits);
    else if (exponent + 1 < count)
        put(j, out, "%.*s.%s", exponent + 1, digits, digits + exponent + 1);
    else
        put(j, out, "%s%.*s.0", digits, exponent + 1 - count, zeros);
}

// ---- Python's own notation

static void put_quoted(interpreter *j, value *out, value text) {
    bool apostrophe = memchr(text.text, '\'', text.size),
         quotes = memchr(text.text, '"', text.size);
    char quote = apostrophe && !quotes ? '"' : '\'';
    put(j, out, "%c", quote);
    for (const char *at = text.text; at < end_of(text); at = after(at)) {
        int32_t code = gr_jinja_code_at(at);
        if (code == quote || code == '\\')
            put(j, out, "\\%c", *at);
        else if (is_one_of(*at, "\t\n\r"))
            put(j, out, "\\%c", code == '\t' ? 't' : code == '\n' ? 'n' : 'r');
        else if (gr_jinja_is_printable(code))
            gr_jinja_append(j, out, span(at, after(at)));
        else
            put(j, out,
                code < 0x100     ? "\\x%02x"
                : code < 0x10000 ? "\\u%04x"
                                 : "\\U%08x",
                (unsigned)code);
    }
    put(j, out, "%c", quote);
}

static void put_repr(interpreter *j, value *out, value v);

static void put_items(interpreter *j, value *out, value v) {
    const char *brackets = v.kind == LIST ? "[]" : v.kind == TUPLE ? "()" : "{}";
    gr_jinja_descend(j);
    put(j, out, "%c", brackets[0]);
    for (size_t i = 0; i < v.size; i++) {
        gr_jinja_append(j, out, string(i ? ", " : ""));
        if (v.kind == DICT) {
            put_repr(j, out, v.items[i].items[0]);
            gr_jinja_append(j, out, string(": "));
        }
        put_repr(j, out, v.kind == DICT ? v.items[i].items[1] : v.items[i]);
    }
    put(j, out, "%s%c", v.kind == TUPLE && v.size == 1 ? "," : "", brackets[1]);
    ascend(j);
}

static void put_repr(interpreter *j, value *out, value v) {
    if (v.kind == STRING)
        put_quoted(j, out, v);
    else if (is_array(v) || v.kind == DICT)
        put_items(j, out, v);
    else if (v.kind == INTEGER)
        put(j, out, "%" PRId64, v.integer);
    else if (v.kind == REAL)
        put_real(j, out, v.real, "inf", "nan");
    else if (v.kind == BOOLEAN)
        put(j, out, v.integer ? "True" : "False");
    else if (v.kind == NONE || v.kind == UNDEFINED)
        put(j, out, v.kind == NONE ? "None" : "Undefined");
    else if (v.kind == FUNCTION) // Python prints its address
        gr_jinja_refuse(j, "printing the function `%.*s`", QUOTED(v));
    else
        gr_jinja_refuse(j, "printing %s", gr_jinja_kind_name(v));
}

value gr_jinja_str(interpreter *j, value v) {
    if (is_text(v))
        return as_kind(STRING, v);
    value out = string("");
    if (v.kind != UNDEFINED)
        put_repr(j, &out, v);
    return out;
}

// ---- JSON

static void put_json_string(interpreter *j, value *out, value text, bool ensure_ascii) {
    static const char special[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    put(j, out, "\"");
    for (const char *at = text.text; at < end_of(text); at = after(at)) {
        unsigned code = (unsigned)gr_jinja_code_at(at);
        if (is_one_of(*at, special))
            put(j, out, "\\%c", letters[strchr(special, *at) - special]);
        else if (code >= ' ' && (code <= '~' || !ensure_ascii))
            gr_jinja_append(j, out, span(at, after(at)));
        else if (code < 0x10000)
            put(j, out, "\\u%04x", code);
        else // as UTF-16 does, in two halves
            put(j, out, "\\u%04x\\u%04x", 0xD800 + ((code - 0x10000) >> 10), 0xDC00 + code % 1024);
    }
    put(j, out, "\"");
}

static void start_line(interpreter *j, value *out, const json_style *style, int level) {
    if (style->indent.kind == ABSENT)
        return;
    put(j, out, "\n");
    for (int i = 0; i < level; i++)
        gr_jinja_append(j, out, style->indent);
}

static void put_json_key(interpreter *j, value *out, value key, const json_style *style) {
    if (key.kind == TUPLE)
        gr_jinja_cannot(j, "make a JSON key of", key);
    put_json_string(j, out, is_text(key) ? key : gr_jinja_json(j, key, style), style->ensure_ascii);
    gr_jinja_append(j, out, style->colon);
}

static void put_json(interpreter *j, value *out, value v, const json_style *style, int level);

static void put_json_items(interpreter *j, value *out, value v, const json_style *style,
                           int level) {
    bool object = v.kind == DICT;
    if (object && style->sort_keys)
        v = gr_jinja_sorted(j, v, gr_jinja_items_of(j, v), false);
    gr_jinja_descend(j);
    put(j, out, object ? "{" : "[");
    for (size_t i = 0; i < v.size; i++) {
        if (i > 0)
            gr_jinja_append(j, out, style->comma);
        start_line(j, out, style, level + 1);
        if (object)
            put_json_key(j, out, v.items[i].items[0], style);
        put_json(j, out, object ? v.items[i].items[1] : v.items[i], style, level + 1);
    }
    if (v.size > 0)
        start_line(j, out, style, level);
    put(j, out, object ? "}" : "]");
    ascend(j);
}

static void put_json(interpreter *j, value *out, value v, const json_style *style, int level) {
    if (is_text(v))
        put_json_string(j, out, v, style->ensure_ascii);
    else if (is_array(v) || v.kind == DICT)
        put_json_items(j, out, v, style, level);
    else if (v.kind == INTEGER)
        put(j, out, "%" PRId64, v.integer);
    else if (v.kind == REAL)
        put_real(j, out, v.real, "Infinity", "NaN");
    else if (v.kind == BOOLEAN)
        put(j, out, v.integer ? "true" : "false");
    else if (v.kind == NONE)
        put(j, out, "null");
    else
        gr_jinja_cannot(j, "make JSON of", v);
}

value gr_jinja_json(interpreter *j, value v, const json_style *style) {
    value out = string("");
    put_json(j, &out, v, style, 0);
    return out;
}
