// What a model's loader and chat need of a tokenizer, beyond <gradus/tokenizer.h>.
#pragma once

#include "base/error.h"

#include <gradus/file.h>
#include <gradus/tokenizer.h>

#include <jansson.h>

struct gr_gguf_writer;

// The context owns the result, as it does gr_tokenizer_open's. The errors of a folder name the file
// at fault, and those of a GGUF file leave that to the caller.
gr_tokenizer *gr_tokenizer_read_folder(gr_context *context, const char *folder);
gr_tokenizer *gr_tokenizer_read_gguf(const gr_file *file);

// Fails if the vocabulary has an id that a model of `size` tokens lacks. An added token, such as a
// pad_token that was never trained, fails instead when a text spells it.
bool gr_tokenizer_fit(gr_tokenizer *tokenizer, int64_t size);

// What a chat template sees of the special tokens: {"eos_token": "<|im_end|>", ...}.
const json_t *gr_tokenizer_roles(const gr_tokenizer *tokenizer);

// The default template, or NULL.
const char *gr_tokenizer_chat_template(const gr_tokenizer *tokenizer);

// The text of each added token, and NULL past the last. Those that the settings list as
// chat_control_tokens count as special.
const char *gr_tokenizer_added_token(const gr_tokenizer *tokenizer, size_t number,
                                     bool *is_special);

// As gr_tokenizer_encode with no special tokens added, but the text may hold marks, which are no
// UTF-8. One after the first character of an added token's text keeps that text plain.
#define GR_PLAIN_MARK '\xFF'
const int32_t *gr_tokenizer_encode_marked(gr_tokenizer *tokenizer, const char *text, size_t *count);

// Writes tokenizer.json and tokenizer_config.json, which holds the chat template, into a folder
// that exists.
bool gr_tokenizer_write_folder(const gr_tokenizer *tokenizer, const char *folder);

// Adds the keys tokenizer.*, with the tokens padded to `size`. Fails if the tokenizer has a setting
// that GGUF cannot hold.
bool gr_tokenizer_write_gguf(const gr_tokenizer *tokenizer, int64_t size,
                             struct gr_gguf_writer *writer);

// ---- Ids that the caller keeps. Starts zeroed; `items` is for gr_free.

typedef struct gr_id_list {
    int32_t *items;
    size_t count, capacity;
} gr_id_list;

// False if memory is short.
bool gr_id_list_append(gr_id_list *list, const int32_t *ids, size_t count);
