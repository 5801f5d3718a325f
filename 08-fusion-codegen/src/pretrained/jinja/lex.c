// Cuts a template into tokens, and drops the white space that its tags ask to be dropped.
#include "characters.h"
#include "syntax.h"

#include "base/text.h"

#include <errno.h>
#include <stdlib.h>

typedef struct lexer {
    interpreter *j;
    const char *start, *at; // in a text that ends in a zero
    token *last;
} lexer;

static void advance(lexer *l, const char *to) {
    for (; l->at < to; l->at++)
        l->j->line += *l->at == '\n';
}

static void add(lexer *l, token_kind kind, value v, const char *end) {
    token *t = gr_jinja_allocate(l->j, 1, sizeof *t);
    *t = (token){.kind = kind, .line = l->j->line, .value = v};
    l->last = l->last->next = t;
    advance(l, end);
}

static bool starts_with(const char *text, const char *word) {
    return strncmp(text, word, strlen(word)) == 0;
}

static const char *skip_spaces(const char *at) {
    while (gr_jinja_is_space(at))
        at = after(at);
    return at;
}

// ---- Inside a tag

static const char *skip_digits(const char *at) {
    return at + strspn(at, "0123456789");
}

static void lex_number(lexer *l) {
    const char *whole = skip_digits(l->at), *end = whole;
    if (l->at[-1] != '.') { // pairs.0.1 holds no float
        if (end[0] == '.' && is_digit(end[1]))
            end = skip_digits(end + 1);
        const char *exponent = is_one_of(*end, "eE") ? end + 1 + is_one_of(end[1], "+-") : "";
        if (is_digit(*exponent))
            end = skip_digits(exponent);
    }
    size_t size = (size_t)(end - l->at);
    char *digits = memcpy(gr_jinja_allocate(l->j, size + 1, 1), l->at, size);
    if (*end == '_' ||
        (digits[0] == '0' && end == whole && (size > 1 || is_one_of(*end, "xXbBoO"))))
        gr_jinja_refuse(l->j, "a number with an underscore, a leading zero or another base");

    errno = 0;
    value number = end == whole ? integer(strtoll(digits, NULL, 10)) : real(0);
    if (errno)
        gr_jinja_refuse(l->j, "an integer of more than 64 bits");
    if (number.kind == REAL && !gr_parse_decimal(digits, &number.real))
        gr_jinja_out_of_memory(l->j);
    add(l, TOKEN_LITERAL, number, end);
}

// Reads \101, \x41, \u0041 or \U00000041, from after the backslash.
static const char *lex_code(lexer *l, const char *at, value *text) {
    bool octal = is_digit(*at);
    size_t most = octal ? 3 : *at == 'x' ? 2 : *at == 'u' ? 4 : 8, count = 0;
    char digits[9] = "";
    for (at += !octal;
         count < most && is_one_of(*at, octal ? "01234567" : "0123456789abcdefABCDEF");)
        digits[count++] = *at++;
    long code = strtol(digits, NULL, octal ? 8 : 16);
    if ((!octal && count < most) || code > 0x10FFFF)
        gr_jinja_fail(l->j, "an escape in a string names no character");
    if (code >= 0xD800 && code <= 0xDFFF)
        gr_jinja_refuse(l->j, "the surrogate \\u%s", digits);
    gr_jinja_append_code(l->j, text, (int32_t)code);
    return at;
}

static const char *lex_escape(lexer *l, const char *at, value *text) {
    static const char letters[] = "\\'\"abfnrtv", meanings[] = "\\'\"\a\b\f\n\r\t\v";
    if (is_one_of(*at, "01234567xuU"))
        return lex_code(l, at, text);
    if (*at == 'N' || *at & 0x80)
        gr_jinja_refuse(l->j, "the escape \\%.*s", QUOTED(span(at, after(at))));
    if (is_one_of(*at, letters))
        gr_jinja_append_code(l->j, text, meanings[strchr(letters, *at) - letters]);
    else if (*at != '\n') // Python keeps an escape that it does not know
        gr_jinja_append(l->j, text, span(at - 1, at + 1));
    return *at ? at + 1 : at;
}

static void lex_string(lexer *l) {
    const char stops[] = {*l->at, '\\', '\0'}, *at = l->at + 1;
    value text = string("");
    for (;;) {
        const char *stop = at + strcspn(at, stops);
        gr_jinja_append(l->j, &text, span(at, stop));
        if (!*stop)
            gr_jinja_fail(l->j, "a string is never closed");
        if (*stop != '\\') {
            add(l, TOKEN_LITERAL, text, stop + 1);
            return;
        }
        at = lex_escape(l, stop + 1, &text);
    }
}

static void lex_name(lexer *l) {
    const char *end = l->at;
    while (*end == '_' || is_digit(*end) || ((*end | ' ') >= 'a' && (*end | ' ') <= 'z'))
        end++;
    if (end == l->at)
        gr_jinja_fail(l->j, "unexpected `%.*s`", QUOTED(span(end, after(end))));
    add(l, TOKEN_NAME, span(l->at, end), end);
}

static void lex_symbol(lexer *l) {
    const char *at = l->at;
    bool twice = is_one_of(at[0], "*/") && at[1] == at[0];
    const char *end = at + 1 + (twice || (is_one_of(at[0], "=!<>") && at[1] == '='));
    add(l, TOKEN_SYMBOL, span(at, end), end);
}

// ---- Tags, and the text around them

// If a tag closes at `at`, returns where the text goes on. -%} drops all the white space that
// follows, +%} drops none, and a plain %} or #} drops one line end (Jinja's trim_blocks).
static const char *after_closing(const char *at, const char *closing) {
    bool prints = closing[0] == '}';
    if (*at == '-' && starts_with(at + 1, closing))
        return skip_spaces(at + 3);
    if (*at == '+' && !prints && starts_with(at + 1, closing))
        return at + 3;
    return starts_with(at, closing) ? at + 2 + (!prints && at[2] == '\n') : NULL;
}

static const char *after_opening(const char *tag) {
    return tag + 2 + is_one_of(tag[2], "+-");
}

// Likewise {%- drops all the white space before it, and {%+ none. A plain {% or {# drops it if it
// is all there is on the line (lstrip_blocks).
static void lex_text(lexer *l, const char *tag) {
    const char *end = tag;
    if (*tag && tag[2] == '-') {
        end = end_of(gr_jinja_strip(l->j, span(l->at, tag), empty(ABSENT), RIGHT));
    } else if (*tag && tag[2] != '+' && tag[1] != '{') {
        while (end > l->at && end[-1] != '\n' && gr_jinja_is_space(before(end)))
            end = before(end);
        if (end > l->start && end[-1] != '\n')
            end = tag;
    }
    if (end > l->at)
        add(l, TOKEN_TEXT, span(l->at, end), end);
    advance(l, tag);
}

static void lex_tag(lexer *l, const char *closing) {
    int line = l->j->line, brackets = 0;
    add(l, TOKEN_SYMBOL, span(l->at, l->at + 2), after_opening(l->at));
    for (;;) {
        advance(l, skip_spaces(l->at));
        const char *end = brackets > 0 ? NULL : after_closing(l->at, closing); // as in {1: {2: 3}}
        if (end) {
            add(l, TOKEN_SYMBOL, string(closing), end);
            return;
        }
        char c = *l->at;
        brackets += is_one_of(c, "([{") - is_one_of(c, ")]}");
        if (!c) {
            l->j->line = line;
            gr_jinja_fail(l->j, "`%s` is missing, or a bracket before it", closing);
        }
        if (is_digit(c))
            lex_number(l);
        else if (c == '"' || c == '\'')
            lex_string(l);
        else if (is_one_of(c, "+-*/%~()[]{}=!<>.,:|"))
            lex_symbol(l);
        else
            lex_name(l);
    }
}

static void skip_comment(lexer *l) {
    const char *start = after_opening(l->at), *end = strstr(start, "#}");
    if (!end)
        gr_jinja_fail(l->j, "a comment is never closed");
    advance(l, after_closing(end - (end > start && is_one_of(end[-1], "+-")), "#}"));
}

// If `tag` is {% word %}, returns where it closes.
static const char *closing_of(const char *tag, const char *word) {
    const char *at = skip_spaces(after_opening(tag));
    if (!starts_with(at, word))
        return NULL;
    at = skip_spaces(at + strlen(word));
    return after_closing(at, "%}") ? at : NULL;
}

static void lex_raw(lexer *l, const char *closing) {
    advance(l, *closing == '%' ? closing + 2 : after_closing(closing, "%}")); // keeps a line end
    for (const char *tag = l->at; *tag; tag++) {
        closing = starts_with(tag, "{%") ? closing_of(tag, "endraw") : NULL;
        if (closing) {
            lex_text(l, tag);
            advance(l, after_closing(closing, "%}"));
            return;
        }
    }
    gr_jinja_fail(l->j, "`endraw` is missing");
}

// Every line end becomes \n, and one at the very end is dropped.
static const char *with_plain_line_ends(interpreter *j, const char *source) {
    char *copy = gr_jinja_allocate(j, strlen(source) + 1, 1), *end = copy;
    for (const char *at = source; *at; at++)
        if (!starts_with(at, "\r\n"))
            *end++ = *at == '\r' ? '\n' : *at;
    if (end > copy && end[-1] == '\n')
        end[-1] = '\0';
    return copy;
}

token *gr_jinja_lex(interpreter *j, const char *source) {
    token first = {0};
    source = with_plain_line_ends(j, source);
    lexer l = {j, source, source, &first};
    j->line = 1;
    const char *valid_end = source + gr_valid_length(source);
    if (*valid_end) {
        advance(&l, valid_end);
        gr_jinja_fail(j, "the template is not UTF-8");
    }

    while (*l.at) {
        const char *tag = l.at;
        while (*tag && !(tag[0] == '{' && is_one_of(tag[1], "{%#")))
            tag++;
        lex_text(&l, tag);
        if (starts_with(tag, "{#"))
            skip_comment(&l);
        else if (starts_with(tag, "{%") && closing_of(tag, "raw"))
            lex_raw(&l, closing_of(tag, "raw"));
        else if (*tag)
            lex_tag(&l, tag[1] == '{' ? "}}" : "%}");
    }
    add(&l, TOKEN_END, string(""), l.at);
    return first.next;
}
