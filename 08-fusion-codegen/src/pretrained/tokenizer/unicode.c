// Characters, by utf8proc's tables.
#include "pretrained/tokenizer/unicode.h"

#include "base/alloc.h"

#include <stdlib.h>
#include <utf8proc.h>

int32_t gr_next_character(const char *text, size_t *at) {
    int32_t character;
    *at += (size_t)utf8proc_iterate((const uint8_t *)text + *at, -1, &character);
    return character;
}

int32_t gr_previous_character(const char *text, size_t *at) {
    do
        --*at;
    while ((text[*at] & 0xC0) == 0x80);
    return gr_next_character(text, &(size_t){*at});
}

void gr_append_character(gr_string_buffer *out, int32_t character) {
    uint8_t bytes[4];
    gr_string_append(out, bytes, (size_t)utf8proc_encode_char(character, bytes));
}

bool gr_is_white_space(int32_t character) {
    utf8proc_category_t category = utf8proc_category(character);
    return (character >= '\t' && character <= '\r') || character == 0x85 ||
           (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP);
}

// Letters, marks, digits, what connects like _, and the two joiners.
bool gr_is_word_character(int32_t character) {
    utf8proc_category_t category = utf8proc_category(character);
    return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NL) ||
           category == UTF8PROC_CATEGORY_PC || character == 0x200C || character == 0x200D;
}

// ---- A byte that prints stands for itself, and the 68 others count up from U+0100.

int32_t gr_letter_of_byte(unsigned char byte) {
    if (byte <= ' ')
        return 256 + byte;
    return byte >= 127 && byte <= 160 ? 289 + byte - 127 : byte == 173 ? 323 : byte;
}

int gr_byte_of_letter(int32_t letter) {
    int byte = letter < 256   ? letter
               : letter < 289 ? letter - 256
               : letter < 323 ? letter - 162
                              : 173;
    return gr_letter_of_byte((unsigned char)byte) == letter ? byte : -1;
}

// ---- Normal forms. utf8proc_map would do it all, but takes quadratic time to sort a run of marks.

static uint64_t class_of(int32_t character) {
    return (uint64_t)utf8proc_get_property(character)->combining_class;
}

static int by_value(const void *first, const void *second) {
    uint64_t a = *(const uint64_t *)first, b = *(const uint64_t *)second;
    return (a > b) - (a < b);
}

// By their classes, and within a class by their places.
static bool sort_marks(int32_t *marks, size_t count) {
    enum { CHARACTER_BITS = 21, CLASS_SHIFT = 56 };
    uint64_t *keys = gr_alloc(count, sizeof *keys);
    if (!keys)
        return false;
    for (size_t i = 0; i < count; i++)
        keys[i] = class_of(marks[i]) << CLASS_SHIFT | i << CHARACTER_BITS | (uint64_t)marks[i];
    qsort(keys, count, sizeof *keys, by_value);
    for (size_t i = 0; i < count; i++)
        marks[i] = (int32_t)(keys[i] & ((1 << CHARACTER_BITS) - 1));
    gr_free(keys);
    return true;
}

static bool order_marks(int32_t *characters, size_t count) {
    for (size_t start = 0, end = 0; start < count; start = ++end) {
        while (end < count && class_of(characters[end]) != 0)
            end++;
        if (end - start > 1 && !sort_marks(characters + start, end - start))
            return false;
    }
    return true;
}

static int32_t *decompose(const char *text, size_t length, int form, size_t *count) {
    enum { LONGEST = 18 }; // of a character's decompositions
    utf8proc_option_t options =
        UTF8PROC_DECOMPOSE | (form & GR_FORM_COMPATIBLE ? UTF8PROC_COMPAT : 0);
    int32_t *characters = NULL;
    for (size_t at = 0, capacity = 0; at < length;) {
        int32_t *grown = gr_grow(characters, &capacity, *count + LONGEST, sizeof *grown);
        if (!grown) {
            gr_free(characters);
            return NULL;
        }
        characters = grown;
        *count += (size_t)utf8proc_decompose_char(gr_next_character(text, &at), characters + *count,
                                                  LONGEST, options, NULL);
    }
    return characters;
}

void gr_append_normal_form(gr_string_buffer *out, const char *text, size_t length, int form) {
    size_t count = 0;
    int32_t *characters = decompose(text, length, form, &count);
    if (characters && order_marks(characters, count)) {
        if (form & GR_FORM_COMPOSED)
            count = (size_t)utf8proc_normalize_utf32(characters, (utf8proc_ssize_t)count,
                                                     UTF8PROC_COMPOSE | UTF8PROC_STABLE);
        for (size_t i = 0; i < count; i++)
            gr_append_character(out, characters[i]);
    } else if (length > 0) {
        out->failed = true;
    }
    gr_free(characters);
}

void gr_append_lower_case(gr_string_buffer *out, const char *text, size_t length) {
    enum { DOTTED_CAPITAL_I = 0x130, DOT_ABOVE = 0x307 }; // the one letter that becomes two
    for (size_t at = 0; at < length;) {
        int32_t character = gr_next_character(text, &at);
        gr_append_character(out, utf8proc_tolower(character));
        if (character == DOTTED_CAPITAL_I)
            gr_append_character(out, DOT_ABOVE);
    }
}
