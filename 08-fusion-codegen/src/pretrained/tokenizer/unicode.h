// What a tokenizer must know about characters. All text is valid UTF-8.
#pragma once

#include "base/string_buffer.h"

#include <stdint.h>

// The character at `*at`, which moves past it; and the one before `*at`, which moves back.
int32_t gr_next_character(const char *text, size_t *at);
int32_t gr_previous_character(const char *text, size_t *at);
void gr_append_character(gr_string_buffer *out, int32_t character);

bool gr_is_white_space(int32_t character);
bool gr_is_word_character(int32_t character);

// A byte-level vocabulary spells each byte with a letter that prints: a space is Ġ.
int32_t gr_letter_of_byte(unsigned char byte);
int gr_byte_of_letter(int32_t letter); // or −1

// Unicode's four normal forms. NFD has neither flag, and NFKC has both.
enum { GR_FORM_COMPOSED = 1, GR_FORM_COMPATIBLE = 2 };
void gr_append_normal_form(gr_string_buffer *out, const char *text, size_t length, int form);
void gr_append_lower_case(gr_string_buffer *out, const char *text, size_t length);
