// Searches, cuts and changes the case of strings, as Python does.
#include "characters.h"

#include <utf8proc.h>

int32_t gr_jinja_code_at(const char *at) {
    int32_t code;
    utf8proc_iterate((const uint8_t *)at, after(at) - at, &code);
    return code;
}

void gr_jinja_append_code(interpreter *j, value *text, int32_t code) {
    char bytes[4];
    gr_jinja_append(j, text, span(bytes, bytes + utf8proc_encode_char(code, (uint8_t *)bytes)));
}

static bool ends_a_line(int32_t code) {
    return (code >= '\n' && code <= '\r') || (code >= 0x1C && code <= 0x1E) || code == 0x85 ||
           code == 0x2028 || code == 0x2029;
}

bool gr_jinja_is_space(const char *at) {
    int32_t code = gr_jinja_code_at(at);
    return code == '\t' || code == 0x1F || ends_a_line(code) ||
           utf8proc_category(code) == UTF8PROC_CATEGORY_ZS;
}

bool gr_jinja_is_printable(int32_t code) {
    utf8proc_category_t category = utf8proc_category(code);
    // What utf8proc takes for unassigned is most likely a newer character, which Python knows.
    if (category == UTF8PROC_CATEGORY_CN)
        return (code & 0xFFFE) != 0xFFFE && (code < 0xFDD0 || code > 0xFDEF);
    return code == ' ' || category < UTF8PROC_CATEGORY_ZS; // separators and controls come last
}

bool gr_jinja_is_decimal(int32_t code) {
    return utf8proc_category(code) == UTF8PROC_CATEGORY_ND;
}

size_t gr_jinja_count_characters(interpreter *j, value text) {
    spend_on_bytes(j, text.size);
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += (text.text[i] & 0xC0) != 0x80;
    return count;
}

const char *gr_jinja_skip_characters(interpreter *j, const char *at, size_t count) {
    spend_on_bytes(j, count);
    for (size_t i = 0; i < count; i++)
        at = after(at);
    return at;
}

const char *gr_jinja_search(interpreter *j, value text, const char *from, value part) {
    const char *found = memmem(from, (size_t)(end_of(text) - from), part.text, part.size);
    spend_on_bytes(j, (size_t)((found ? found : end_of(text)) - from) + part.size);
    return found;
}

// ---- Cutting and joining

static bool is_in_set(interpreter *j, const char *at, value set) {
    gr_jinja_spend(j, 1);
    return is_given(set) ? gr_jinja_search(j, set, set.text, span(at, after(at))) != NULL
                         : gr_jinja_is_space(at);
}

value gr_jinja_strip(interpreter *j, value text, value set, side sides) {
    if (is_given(set))
        gr_jinja_need_string(j, set);
    const char *start = text.text, *end = end_of(text);
    while (sides & LEFT && start < end && is_in_set(j, start, set))
        start = after(start);
    while (sides & RIGHT && start < end && is_in_set(j, before(end), set))
        end = before(end);
    return span(start, end);
}

static value split_words(interpreter *j, value text, int64_t most) {
    value words = empty(LIST);
    for (;;) {
        text = gr_jinja_strip(j, text, empty(ABSENT), LEFT);
        if (text.size == 0)
            return words;
        const char *end = (int64_t)words.size == most ? end_of(text) : text.text;
        while (end < end_of(text) && !is_in_set(j, end, empty(ABSENT)))
            end = after(end);
        gr_jinja_push(j, &words, span(text.text, end));
        text = span(end, end_of(text));
    }
}

value gr_jinja_split(interpreter *j, value text, value separator, int64_t most) {
    if (!is_given(separator))
        return split_words(j, text, most);
    if (gr_jinja_need_string(j, separator).size == 0)
        gr_jinja_fail(j, "the separator is empty");
    value parts = empty(LIST);
    const char *at = text.text;
    while ((int64_t)parts.size != most) {
        const char *found = gr_jinja_search(j, text, at, separator);
        if (!found)
            break;
        gr_jinja_push(j, &parts, span(at, found));
        at = found + separator.size;
    }
    gr_jinja_push(j, &parts, span(at, end_of(text)));
    return parts;
}

value gr_jinja_split_lines(interpreter *j, value text) {
    value lines = empty(LIST);
    const char *start = text.text, *end = end_of(text);
    gr_jinja_spend(j, text.size);
    for (const char *at = start; at < end; at = after(at)) {
        if (!ends_a_line(gr_jinja_code_at(at)))
            continue;
        gr_jinja_push(j, &lines, span(start, at));
        at += at + 1 < end && at[0] == '\r' && at[1] == '\n';
        start = after(at);
    }
    if (start < end)
        gr_jinja_push(j, &lines, span(start, end));
    return lines;
}

value gr_jinja_join(interpreter *j, value strings, value separator) {
    value joined = string("");
    for (size_t i = 0; i < strings.size; i++) {
        if (i > 0)
            gr_jinja_append(j, &joined, separator);
        gr_jinja_append(j, &joined, gr_jinja_str(j, strings.items[i]));
    }
    return joined;
}

value gr_jinja_replace(interpreter *j, value text, value old, value replacement, int64_t most) {
    if (old.size == 0)
        gr_jinja_refuse(j, "replacing the empty string");
    return gr_jinja_join(j, gr_jinja_split(j, text, old, most), replacement);
}

// ---- Case

static bool has_case(int32_t code) {
    utf8proc_category_t category = utf8proc_category(code);
    return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LT) ||
           utf8proc_tolower(code) != code || utf8proc_toupper(code) != code || code == 0xAA ||
           code == 0xBA;
}

// Accents, apostrophes and their like, which neither start nor end a word.
static bool is_inside_word(int32_t code) {
    utf8proc_category_t category = utf8proc_category(code);
    return category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_ME ||
           category == UTF8PROC_CATEGORY_CF || category == UTF8PROC_CATEGORY_LM ||
           category == UTF8PROC_CATEGORY_SK || code == '\'' || code == '.' || code == ':' ||
           code == 0xB7 || code == 0x387 || code == 0x2018 || code == 0x2019;
}

static bool ends_a_word(value text, const char *at) {
    const char *left = at, *right = after(at);
    while (left > text.text && is_inside_word(gr_jinja_code_at(before(left))))
        left = before(left);
    while (right < end_of(text) && is_inside_word(gr_jinja_code_at(right)))
        right = after(right);
    return left > text.text && has_case(gr_jinja_code_at(before(left))) &&
           (right == end_of(text) || !has_case(gr_jinja_code_at(right)));
}

static void append_lower(interpreter *j, value *out, value text, const char *at) {
    enum { DOTTED_I = 0x130, DOT_ABOVE = 0x307, SIGMA = 0x3A3, FINAL_SIGMA = 0x3C2 };
    int32_t code = gr_jinja_code_at(at);
    bool final = code == SIGMA && ends_a_word(text, at);
    gr_jinja_append_code(j, out, final ? FINAL_SIGMA : utf8proc_tolower(code));
    if (code == DOTTED_I)
        gr_jinja_append_code(j, out, DOT_ABOVE);
}

// A few small letters become several capitals, as ß becomes SS. Case folding spells them out.
static void append_upper(interpreter *j, value *out, const char *at, bool as_title) {
    int32_t code = gr_jinja_code_at(at), letters[4];
    utf8proc_ssize_t count = utf8proc_decompose_char(code, letters, 4, UTF8PROC_CASEFOLD, NULL);
    if (count == 1 || utf8proc_category(code) == UTF8PROC_CATEGORY_LU) {
        gr_jinja_append_code(j, out, as_title ? utf8proc_totitle(code) : utf8proc_toupper(code));
        return;
    }
    if (as_title)
        gr_jinja_refuse(j, "the title case of `%.*s`", QUOTED(span(at, after(at))));
    for (utf8proc_ssize_t i = 0; i < count; i++)
        gr_jinja_append_code(j, out, utf8proc_toupper(letters[i]));
}

value gr_jinja_change_case(interpreter *j, value text, letter_case wanted) {
    value out = string(""), context = text;
    bool capital = wanted != LOWER;
    for (const char *at = text.text; at < end_of(text); at = after(at)) {
        if (capital)
            append_upper(j, &out, at, wanted == CAPITALIZED || wanted == TITLE_METHOD);
        else
            append_lower(j, &out, context, at);

        if (wanted == TITLE_FILTER && capital) // it lowers the rest of a word by itself
            context = span(after(at), end_of(text));
        if (wanted == TITLE_FILTER)
            capital = gr_jinja_is_space(at) || is_one_of(*at, "-({[<");
        else
            capital =
                wanted == UPPER || (wanted == TITLE_METHOD && !has_case(gr_jinja_code_at(at)));
    }
    return out;
}
