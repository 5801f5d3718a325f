// The filters that work on one value: on a string, on a number, or on anything.
#include "builtins.h"
#include "characters.h"

#include "base/text.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

static value with_default(interpreter *j, const call *c) {
    (void)j;
    bool missing =
        c->self.kind == UNDEFINED || (gr_jinja_is_true(c->at[1]) && !gr_jinja_is_true(c->self));
    return !missing ? c->self : c->at[0].kind == ABSENT ? string("") : c->at[0];
}

static value length(interpreter *j, const call *c) {
    value v = c->self;
    if (is_text(v))
        return integer((int64_t)gr_jinja_count_characters(j, v));
    if (v.kind == UNDEFINED)
        return integer(0);
    if (!is_array(v) && v.kind != DICT && v.kind != VIEW && v.kind != RANGE)
        gr_jinja_cannot(j, "take the length of", v);
    return integer((int64_t)v.size);
}

// A string, or so many spaces.
static value indentation(interpreter *j, value width) {
    return is_text(width) ? gr_jinja_need_string(j, width)
                          : gr_jinja_operate(j, MULTIPLY, string(" "), width);
}

// transformers' own, which is json.dumps. Jinja's would sort the keys and escape HTML.
static value to_json(interpreter *j, const call *c) {
    json_style style = {.comma = string(", "),
                        .colon = string(": "),
                        .ensure_ascii = gr_jinja_is_true(c->at[0]),
                        .sort_keys = gr_jinja_is_true(c->at[3])};
    if (is_given(c->at[1])) {
        style.indent = indentation(j, c->at[1]);
        style.comma = string(",");
    }
    if (is_given(c->at[2])) {
        value separators = gr_jinja_items_of(j, c->at[2]);
        if (separators.size != 2)
            gr_jinja_fail(j, "`tojson` needs two separators");
        style.comma = gr_jinja_need_string(j, separators.items[0]);
        style.colon = gr_jinja_need_string(j, separators.items[1]);
    }
    return gr_jinja_json(j, c->self, &style);
}

// ---- Strings

static value keeping_mark(const call *c, value text) {
    return c->self.kind == MARKUP ? as_kind(MARKUP, text) : text;
}

static value to_string(interpreter *j, const call *c) {
    return keeping_mark(c, as_kind((value_kind)c->variant, gr_jinja_str(j, c->self)));
}

static value trim(interpreter *j, const call *c) {
    return keeping_mark(c, gr_jinja_strip(j, gr_jinja_str(j, c->self), c->at[0], BOTH));
}

static value change_case(interpreter *j, const call *c) {
    value text = gr_jinja_change_case(j, gr_jinja_str(j, c->self), (letter_case)c->variant);
    return c->variant == TITLE_FILTER ? text : keeping_mark(c, text);
}

static value replace(interpreter *j, const call *c) {
    int64_t most = is_given(c->at[2]) ? gr_jinja_need_integer(j, c->at[2], -1) : -1;
    return gr_jinja_replace(j, gr_jinja_str(j, c->self), gr_jinja_str(j, c->at[0]),
                            gr_jinja_str(j, c->at[1]), most);
}

static value indent(interpreter *j, const call *c) {
    value margin = indentation(j, c->at[0].kind == ABSENT ? integer(4) : c->at[0]);
    value text = gr_jinja_need_string(j, c->self), out = string("");
    gr_jinja_append(j, &text, string("\n"));
    value lines = gr_jinja_split_lines(j, text);
    for (size_t i = 0; i < lines.size; i++) {
        gr_jinja_append(j, &out, string(i > 0 ? "\n" : ""));
        if (i == 0 ? gr_jinja_is_true(c->at[1])
                   : lines.items[i].size > 0 || gr_jinja_is_true(c->at[2]))
            gr_jinja_append(j, &out, margin);
        gr_jinja_append(j, &out, lines.items[i]);
    }
    return out;
}

static value format(interpreter *j, const call *c) {
    if (c->given.keywords.size > 0)
        gr_jinja_refuse(j, "the filter `format` with keywords");
    value values = {.kind = TUPLE, .size = c->given.positional, .items = c->given.values};
    return gr_jinja_format_percent(
        j, gr_jinja_need_string(j, keeping_mark(c, gr_jinja_str(j, c->self))), values);
}

// ---- Numbers

// Returns an INTEGER, a REAL, or ABSENT if the text is no number.
static value read_number(interpreter *j, value text, bool as_integer) {
    text = gr_jinja_strip(j, text, empty(ABSENT), BOTH);
    char *plain = gr_jinja_allocate(j, text.size + 1, 1), *end = plain;
    for (const char *at = text.text; at < end_of(text); at = after(at)) {
        if (*at & 0x80 && gr_jinja_is_decimal(gr_jinja_code_at(at)))
            gr_jinja_refuse(j, "reading the digit `%.*s`", QUOTED(span(at, after(at))));
        if (!is_one_of(*at, "0123456789+-._eEinfatyINFATY"))
            return empty(ABSENT);
        bool groups_digits = *at == '_' && at > text.text && is_digit(at[-1]) &&
                             at + 1 < end_of(text) && is_digit(at[1]);
        if (!groups_digits)
            *end++ = *at;
    }
    char *stop;
    errno = 0;
    value number = integer(strtoll(plain, &stop, 10));
    if (as_integer && !errno && stop > plain && stop == end)
        return number;
    if (as_integer && errno == ERANGE && stop == end)
        gr_jinja_refuse(j, "an integer of more than 64 bits");
    number.kind = gr_parse_decimal(plain, &number.real) ? REAL : ABSENT;
    return number;
}

static value number_in(interpreter *j, value v, bool as_integer) {
    if (v.kind == UNDEFINED)
        gr_jinja_cannot(j, "make a number of", v);
    return is_text(v) ? read_number(j, v, as_integer) : v;
}

static value to_integer(interpreter *j, const call *c) {
    value number = number_in(j, c->self, true);
    if (is_whole(number))
        return integer(number.integer);
    if (number.kind != REAL || isnan(number.real) || (isinf(number.real) && is_text(c->self)))
        return c->at[0].kind == ABSENT ? integer(0) : c->at[0];
    if (fabs(number.real) >= 0x1p63)
        gr_jinja_refuse(j, "an integer of more than 64 bits");
    return integer((int64_t)number.real);
}

static value to_real(interpreter *j, const call *c) {
    value number = number_in(j, c->self, false);
    return is_number(number) ? real(real_of(number)) : c->at[0].kind == ABSENT ? real(0) : c->at[0];
}

static value absolute(interpreter *j, const call *c) {
    bool negative = is_number(c->self) && signbit(real_of(c->self));
    return gr_jinja_apply_sign(j, negative ? SUBTRACT : ADD, c->self);
}

const builtin gr_jinja_filters[] = {
    {"tojson", to_json, "ensure_ascii? indent? separators? sort_keys?", 0},
    {"length", length, "", 0},
    {"count", length, "", 0},
    {"default", with_default, "default_value? boolean?", 0},
    {"d", with_default, "default_value? boolean?", 0},
    {"string", to_string, "", STRING},
    {"safe", to_string, "", MARKUP},
    {"trim", trim, "chars?", 0},
    {"lower", change_case, "", LOWER},
    {"upper", change_case, "", UPPER},
    {"capitalize", change_case, "", CAPITALIZED},
    {"title", change_case, "", TITLE_FILTER},
    {"replace", replace, "old new count?", 0},
    {"indent", indent, "width? first? blank?", 0},
    {"format", format, "*", 0},
    {"int", to_integer, "default?", 0},
    {"float", to_real, "default?", 0},
    {"abs", absolute, "", 0},
    {0},
};
