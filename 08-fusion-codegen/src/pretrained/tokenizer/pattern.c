// PCRE2 runs patterns that were written for Oniguruma. Where the two would differ, a pattern is
// translated or refused.
#include "pretrained/tokenizer/pattern.h"

#include "base/alloc.h"
#include "base/string_buffer.h"
#include "base/text.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <pcre2.h>
#include <string.h>

struct gr_pattern {
    gr_string_buffer source; // as PCRE2 got it
    bool is_literal;
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *limits;
    gr_text_budget *budget; // of the search under way
    size_t position;        // where that last stood
};

// ---- Translating. Each function writes the construct at `at` and returns its length, or else 0.

// PCRE2's own \s has one character more than Unicode's white space, and its \w has no marks.
#define SPACE "\\t-\\r\\x{85}\\p{Z}"
#define NO_SPACE                                                                            \
    "\\x00-\\x08\\x0e-\\x1f!-\\x{84}\\x{86}-\\x{9f}\\x{a1}-\\x{167f}\\x{1681}-\\x{1fff}"    \
    "\\x{200b}-\\x{2027}\\x{202a}-\\x{202e}\\x{2030}-\\x{205e}\\x{2060}-\\x{2fff}\\x{3001}" \
    "-\\x{10ffff}"
#define WORD                                                                    \
    "\\p{L}\\p{M}\\p{Nd}\\p{Nl}\\p{Pc}\\x{24b6}-\\x{24e9}\\x{1f130}-\\x{1f149}" \
    "\\x{1f150}-\\x{1f169}\\x{1f170}-\\x{1f189}"

static const char digits[] = "0123456789", hex_digits[] = "0123456789abcdefABCDEF";

static size_t keep(const char *at, size_t length, gr_string_buffer *out) {
    gr_string_append(out, at, length);
    return length;
}

static size_t translate_escape(const char *at, bool in_class, gr_string_buffer *out) {
    static const struct {
        char letter;
        const char *alone, *in_class;
    } classes[] = {{'s', "[" SPACE "]", SPACE},
                   {'S', "[^" SPACE "]", NO_SPACE},
                   {'w', "[" WORD "²³¹¼½¾]", WORD},
                   {'W', "[^" WORD "²³¹¼½¾]", NULL}};
    char letter = at[1];
    for (size_t i = 0; i < sizeof classes / sizeof *classes; i++) {
        const char *meaning = in_class ? classes[i].in_class : classes[i].alone;
        if (letter == classes[i].letter && meaning)
            return keep(meaning, strlen(meaning), out) ? 2 : 0;
    }
    if (letter == 'u' && strspn(at + 2, hex_digits) >= 4) {
        gr_string_printf(out, "\\x{%.4s}", at + 2);
        return 6;
    }
    size_t braced = letter && at[2] == '{' && strchr(at, '}') ? strcspn(at, "}") + 1 : 0;
    if (letter == 'p' || letter == 'P') // a category such as \p{Lu}: scripts have other members
        return braced <= strlen("\\p{Lu}") ? keep(at, braced, out) : 0;
    if (letter == 'x') // \xE9 is a byte to one and a character to the other
        return braced ? keep(at, braced, out) : at[2] >= '0' && at[2] < '8' ? keep(at, 2, out) : 0;
    bool is_alike = letter && (!isalnum((unsigned char)letter) || strchr("AzZdDfnrt", letter));
    return is_alike ? keep(at, 2, out) : 0;
}

static size_t translate_group(const char *at, bool is_first, gr_string_buffer *out) {
    static const char *const alike[] = {"(?:", "(?i:", "(?=", "(?!", "(?<=", "(?<!", "(?>"};
    for (size_t i = 0; i < sizeof alike / sizeof *alike; i++)
        if (strncmp(at, alike[i], strlen(alike[i])) == 0)
            return keep(at, strlen(alike[i]), out);
    if (is_first && strncmp(at, "(?i)", 4) == 0)
        return keep(at, 4, out);
    return at[1] == '?' || at[1] == '*' ? 0 : keep(at, 1, out);
}

// Oniguruma reads {,n} as {0,n}, and {n,m}+ and {n}? as repeats of a repeat. A count has at most
// three digits, since a repeat that falls short is not charged to the budget.
static size_t translate_count(const char *at, gr_string_buffer *out) {
    size_t low = strspn(at + 1, digits), comma = at[1 + low] == ',';
    size_t high = strspn(at + 1 + low + comma, digits), length = low + comma + high + 2;
    if (at[length - 1] != '}' || low + high == 0)
        return keep(at, 1, out);
    if (low > 3 || at[length] == '+' || (!comma && at[length] == '?'))
        return 0;
    gr_string_printf(out, "{%s%.*s", low ? "" : "0", (int)length - 1, at + 1);
    return length;
}

static size_t translate_one(const char *at, bool is_first, bool *in_class, gr_string_buffer *out) {
    if (*at == '\\')
        return translate_escape(at, *in_class, out);
    if (*in_class) {
        *in_class = *at != ']';
        return *at == '[' || strncmp(at, "&&", 2) == 0 ? 0 : keep(at, 1, out);
    }
    if (*at == '[') {
        size_t opening = at[1] == '^' ? 2 : 1;
        *in_class = true;
        return keep(at, opening + (at[opening] == ']'), out);
    }
    return *at == '('   ? translate_group(at, is_first, out)
           : *at == '{' ? translate_count(at, out)
                        : keep(at, 1, out);
}

static bool translate(const char *source, gr_string_buffer *out, gr_error *error) {
    bool in_class = false;
    for (const char *at = source; *at;) {
        size_t length = translate_one(at, at == source, &in_class, out);
        if (length == 0)
            return gr_fail(error, GR_UNSUPPORTED,
                           "its pattern has a construct that Gradus does not support, at \"%.16s\"",
                           at);
        at += length;
    }
    return true;
}

// ---- Matching

// PCRE2 calls this before each item of a pattern. Its own limit would not do: that starts again at
// each place in the text, and does not count the bytes that a repeat passes over.
static int charge(pcre2_callout_block *block, void *data) {
    gr_pattern *self = data;
    size_t here = block->current_position;
    self->budget->moves -= 1 + (here > self->position ? (int64_t)(here - self->position) : 0);
    self->position = here;
    return self->budget->moves < 0 ? PCRE2_ERROR_CALLOUT : 0;
}

static bool compile(gr_pattern *self, gr_error *error) {
    enum { HEAP_KIB = 65536 };
    int fault;
    size_t place;
    uint32_t options = self->is_literal ? PCRE2_LITERAL : PCRE2_UCP | PCRE2_MULTILINE;
    self->code = pcre2_compile((PCRE2_SPTR)self->source.text, self->source.size,
                               options | PCRE2_UTF | PCRE2_AUTO_CALLOUT, &fault, &place, NULL);
    if (!self->code) {
        PCRE2_UCHAR cause[128];
        pcre2_get_error_message(fault, cause, sizeof cause);
        return gr_fail(error, GR_FORMAT, "its pattern does not compile: %s", (char *)cause);
    }
    pcre2_jit_compile(self->code, PCRE2_JIT_COMPLETE); // if it cannot, PCRE2 interprets
    self->match = pcre2_match_data_create(1, NULL);
    self->limits = pcre2_match_context_create(NULL);
    if (!self->match || !self->limits)
        return gr_no_memory(error);
    pcre2_set_callout(self->limits, charge, self);
    pcre2_set_match_limit(self->limits, UINT32_MAX);
    pcre2_set_heap_limit(self->limits, HEAP_KIB);
    return true;
}

gr_pattern *gr_pattern_compile(const char *source, bool is_literal, gr_error *error) {
    if (strlen(source) > GR_LONGEST_PATTERN) {
        gr_fail(error, GR_UNSUPPORTED, "its pattern is longer than the limit of %d bytes",
                GR_LONGEST_PATTERN);
        return NULL;
    }
    gr_pattern *self = gr_alloc(1, sizeof *self);
    if (!self) {
        gr_no_memory(error);
        return NULL;
    }
    self->is_literal = is_literal;
    gr_string_printf(&self->source, "%s", is_literal ? source : "");
    if ((is_literal || translate(source, &self->source, error)) &&
        gr_string_ok(&self->source, error) && compile(self, error))
        return self;
    gr_pattern_free(self);
    return NULL;
}

void gr_pattern_free(gr_pattern *pattern) {
    if (!pattern)
        return;
    gr_string_free(&pattern->source);
    pcre2_code_free(pattern->code);
    pcre2_match_data_free(pattern->match);
    pcre2_match_context_free(pattern->limits);
    gr_free(pattern);
}

bool gr_pattern_equal(const gr_pattern *a, const gr_pattern *b) {
    return a && b ? a->is_literal == b->is_literal && strcmp(a->source.text, b->source.text) == 0
                  : a == b;
}

static const size_t *match_from(const gr_search *search, size_t from, gr_text_budget *budget) {
    gr_pattern *self = search->pattern;
    self->budget = budget;
    self->position = from;
    int result = pcre2_match(self->code, (PCRE2_SPTR)search->text, search->length, from,
                             PCRE2_NO_UTF_CHECK, self->match, self->limits);
    if (result == PCRE2_ERROR_CALLOUT)
        gr_fail(budget->error, GR_UNSUPPORTED,
                "the tokenizer's pattern needs more than the limit of %d moves for each byte of "
                "this text",
                GR_MOVES_PER_BYTE);
    else if (result < 0 && result != PCRE2_ERROR_NOMATCH)
        gr_fail(budget->error, GR_UNSUPPORTED,
                "the tokenizer's pattern needs too much memory for this text");
    return result < 0 ? NULL : pcre2_get_ovector_pointer(self->match);
}

bool gr_search_next(gr_search *search, gr_text_budget *budget) {
    size_t from = search->end;
    const size_t *found = match_from(search, from, budget);
    // An empty match where the last one ended would be found for ever.
    if (found && search->has_matched && found[1] == from)
        found = from == search->length
                    ? NULL
                    : match_from(search, from + gr_character_length(search->text + from), budget);
    if (!found)
        return false;
    search->start = found[0];
    search->end = found[1];
    search->has_matched = true;
    return true;
}
