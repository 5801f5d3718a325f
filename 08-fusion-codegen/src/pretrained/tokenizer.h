// GPT-2's tokenizer: byte-level BPE.
#pragma once

#include "base/string_buffer.h"
#include "pretrained/folder/files.h"

#include <gradus/file.h>

#define GR_END_OF_TEXT "<|endoftext|>"

enum { GR_LONGEST_TOKEN = 1023 }; // in bytes, as it is spelt

typedef struct gr_ids {
    int32_t *items;
    size_t count, capacity;
} gr_ids;

bool gr_push_id(gr_ids *ids, int32_t id);

typedef struct gr_merge {
    int32_t left, right, joined;
    int32_t rank; // the lowest is merged first
} gr_merge;

// A token is known by its spelling, in which each byte has a printable character: a space is Ġ.
typedef struct gr_tokenizer {
    json_t *vocabulary;     // spelling → id
    json_t *specials;       // text → id, for tokens that are matched whole and never merged
    const char **spellings; // by id; NULL where there is none
    const char **sorted_specials;
    int32_t size;
    int32_t byte_ids[256];
    gr_merge *merges; // in the order of their pairs, once it is ready
    size_t merge_count, merge_capacity;
    void *pattern; // PCRE2's
} gr_tokenizer;

// ---- tokenizer_files.c. Each fills in a zeroed tokenizer, which must be freed even if they fail.

// From tokenizer.json, or else from vocab.json and merges.txt. Every id must be below `size`.
bool gr_tokenizer_from_folder(gr_tokenizer *self, const char *folder, int32_t size,
                              gr_error *error);
bool gr_tokenizer_from_gguf(gr_tokenizer *self, const gr_file *file, int32_t size, gr_error *error);
bool gr_tokenizer_save(const gr_tokenizer *self, const char *folder, gr_error *error);

// ---- tokenizer.c

// Follows the filling in of the vocabulary, the specials and the merges.
bool gr_tokenizer_prepare(gr_tokenizer *self, int32_t size, gr_error *error);
void gr_tokenizer_free(gr_tokenizer *self);

// Appends the ids of `text`, which is valid UTF-8.
bool gr_encode(const gr_tokenizer *self, const char *text, gr_ids *ids, gr_error *error);

// Appends the token's bytes, which may be only part of a character.
void gr_decode(const gr_tokenizer *self, int32_t id, gr_string_buffer *bytes);

// Moves the whole characters at the start of `bytes` to `text`, with U+FFFD for what can never
// become one. At the end of the stream nothing stays behind.
void gr_take_characters(gr_string_buffer *bytes, bool at_end, gr_string_buffer *text);
