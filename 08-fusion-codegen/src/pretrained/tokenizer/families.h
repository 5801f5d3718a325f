// The descriptions (see pipeline.h) of the tokenizers whose files only name their kind.
// Each function gives a new one, or NULL if memory is short.
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct gr_byte_level_family {
    const char *name;    // as GGUF's tokenizer.ggml.pre has it
    const char *pattern; // or NULL for GPT-2's
    bool splits_digits, is_nfc, ignore_merges, adds_bos;
} gr_byte_level_family;

extern const gr_byte_level_family gr_byte_level_families[];              // the last has no name
const gr_byte_level_family *gr_find_byte_level_family(const char *name); // NULL if there is none
json_t *gr_describe_byte_level(const gr_byte_level_family *family, bool is_nfc);

// Llama 2's kind, which spells a space as ▁ and falls back on bytes. SentencePiece itself puts a
// space before every text, or before none. transformers leaves that to the pre-tokenizer Metaspace,
// whose `scheme` is "always", "first" or "never"; NULL asks for SentencePiece's way.
json_t *gr_describe_sentencepiece(bool adds_space, const char *scheme);

// A post-processor that puts these tokens around a text. Either may be NULL.
json_t *gr_describe_ends(const char *first, int32_t first_id, const char *last, int32_t last_id);
