// Fills values or the time into a format. Widths, precisions and conversions are refused.
#include "builtins.h"
#include "characters.h"

#include <locale.h>
#include <time.h>

// Copies the text up to the next of those marks, and returns where that is.
static const char *copy_up_to(interpreter *j, value *out, const char *at, const char *end,
                              const char *marks) {
    const char *stop = at;
    while (stop < end && !is_one_of(*stop, marks))
        stop++;
    gr_jinja_append(j, out, span(at, stop));
    return stop;
}

value gr_jinja_format_percent(interpreter *j, value format, value values) {
    const value *items = values.kind == TUPLE ? values.items : &values;
    size_t count = values.kind == TUPLE ? values.size : 1, used = 0;
    value out = string("");
    const char *at = format.text, *end = end_of(format);
    while ((at = copy_up_to(j, &out, at, end, "%")) < end) {
        if (at + 1 == end || !is_one_of(at[1], "%sd"))
            gr_jinja_refuse(j, "the format `%.*s`", QUOTED(span(at, end)));
        if (at[1] != '%' && used == count)
            gr_jinja_fail(j, "the format has too few values");
        value v = at[1] == '%' ? string("%") : items[used++];
        gr_jinja_append(
            j, &out, gr_jinja_str(j, at[1] == 'd' ? integer(gr_jinja_need_integer(j, v, 0)) : v));
        at += 2;
    }
    if (used < count)
        gr_jinja_refuse(j, "a format with values left over");
    return out;
}

// {} is the next argument, {0} the first, and {name} the one with that keyword.
static value field_value(interpreter *j, value field, arguments given, size_t *next) {
    size_t position = SIZE_MAX;
    if (field.size == 0)
        position = (*next)++;
    else if (field.size == 1 && is_digit(*field.text))
        position = (size_t)(*field.text - '0');
    value v = gr_jinja_argument_for(j, given, position, field);
    if (v.kind == ABSENT)
        gr_jinja_refuse(j, "the field `{%.*s}`, which is not just an argument,", QUOTED(field));
    return v;
}

value gr_jinja_format_braces(interpreter *j, value format, arguments given) {
    value out = string("");
    const char *at = format.text, *end = end_of(format);
    for (size_t next = 0; (at = copy_up_to(j, &out, at, end, "{}")) < end;) {
        if (at + 1 < end && at[1] == at[0]) {
            gr_jinja_append(j, &out, span(at, at + 1));
            at += 2;
            continue;
        }
        const char *closing = *at == '{' ? gr_jinja_search(j, format, at, string("}")) : NULL;
        if (!closing)
            gr_jinja_fail(j, "the format has a lone `%c`", *at);
        gr_jinja_append(j, &out,
                        gr_jinja_str(j, field_value(j, span(at + 1, closing), given, &next)));
        at = closing + 1;
    }
    return out;
}

// In English whatever the locale, as in Python.
static void append_time(interpreter *j, value *out, value directive, const struct tm *now) {
    char format[4] = "", text[64];
    memcpy(format, directive.text, directive.size);
    gr_jinja_spend(j, 50);
    locale_t english = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!english)
        gr_jinja_out_of_memory(j);
    size_t size = strftime_l(text, sizeof text, format, now, english);
    freelocale(english);
    gr_jinja_append(j, out, span(text, text + size));
}

value gr_jinja_format_now(interpreter *j, value format) {
    time_t seconds = time(NULL);
    struct tm now;
    localtime_r(&seconds, &now);
    value out = string("");
    const char *at = format.text, *end = end_of(format);
    while ((at = copy_up_to(j, &out, at, end, "%")) < end) {
        const char *letter = at + 1 + (at + 1 < end && at[1] == '-'); // %-d has no leading zero
        if (letter == end || !is_one_of(*letter, "aAbBcdDeFHIjmMpRSTuUwWxXyY%"))
            gr_jinja_refuse(j, "the time format `%.*s`", QUOTED(span(at, end)));
        append_time(j, &out, span(at, letter + 1), &now);
        at = letter + 1;
    }
    return out;
}
