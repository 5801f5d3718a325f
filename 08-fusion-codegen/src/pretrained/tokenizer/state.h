// What a tokenizer is made of, for the files of this folder. A text passes through it in this
// order:
//
//     added tokens → normalizer → normalized added tokens → pre-tokenizer → merges → post-processor
#pragma once

#include "pretrained/tokenizer/pipeline.h"
#include "pretrained/tokenizer/tokenizer.h"
#include "pretrained/tokenizer/vocabulary.h"
#include "tensor/core.h"

// A token that is found whole in the text, before anything cuts that into words.
typedef struct gr_added_token {
    const char *content;
    const char *normal_form; // of the content; NULL unless it is `normalized`
    int32_t id;
    bool special;        // decoding may skip it, and plain text never becomes it
    bool normalized;     // it is looked for after the normalizer, and not before
    bool lstrip, rstrip; // it swallows the white space on that side
    bool single_word;    // it does not count inside a word
} gr_added_token;

// Some of the added tokens, sorted by the texts to look for.
typedef struct gr_added_index {
    struct gr_added_entry {
        const char *text;
        const gr_added_token *token;
    } * entries;
    size_t count;
    bool may_start[256];
} gr_added_index;

struct gr_tokenizer {
    gr_owned owned;
    gr_context *context;
    gr_error *error; // the context's

    gr_vocabulary vocabulary;
    json_t *description;
    gr_pipeline pipeline;
    int64_t model_size; // no id may reach it

    gr_added_token *added;
    size_t added_count, added_capacity;
    json_t *added_ids; // by content
    gr_added_index raw, normalized;
    gr_added_index normalized_as_written; // for text that has marks in it

    json_t *roles;          // "eos_token" → "</s>"
    json_t *chat_templates; // by name
    json_t *chat_controls;  // has the key of each token that only a template may write
    bool split_special_tokens;

    gr_id_list ids; // the latest results
    gr_string_buffer text;
    gr_owned *streams;
};

// ---- tokenizer.c. A reader creates one, fills in the vocabulary, the description and the added
// tokens, and finishes it.

gr_tokenizer *gr_tokenizer_create(gr_context *context);
bool gr_tokenizer_finish(gr_tokenizer *self);

// Closes the tokenizer and gives NULL, unless all went `well`.
gr_tokenizer *gr_tokenizer_keep_if(gr_tokenizer *self, bool well);

// Makes the post-processor put the bos_token before a text, or the eos_token after it.
bool gr_tokenizer_add_ends(gr_tokenizer *self, bool add_bos, bool add_eos);

// ---- added.c

// Adds the token, or changes the flags of one that was added before. As in the tokenizers library,
// one that is not in the vocabulary gets the next id. It fails if `token.id` is neither that nor
// −1.
bool gr_added_put(gr_tokenizer *self, gr_added_token token);
gr_added_token *gr_added_find(const gr_tokenizer *self, const char *content); // or NULL
bool gr_added_index_all(gr_tokenizer *self); // once the pipeline is built
void gr_added_free(gr_tokenizer *self);

// The tokens of an index in a text, from left to right. Set the first three, and zero the rest.
typedef struct gr_added_search {
    const gr_added_index *index;
    gr_text_piece piece;
    bool skips_special;
    size_t start, end; // of the latest one, with the white space that it swallows
    size_t next, space_end;
} gr_added_search;

const gr_added_token *gr_added_next(gr_added_search *search); // NULL after the last

// ---- special_tokens.c: the added tokens and the roles that a folder's files give.

// transformers' class for the folder, which decides the settings that the files leave out.
typedef enum gr_tokenizer_class {
    GR_GENERIC_TOKENIZER,
    GR_GPT2_TOKENIZER,
    GR_QWEN2_TOKENIZER,
    GR_LLAMA_TOKENIZER,
} gr_tokenizer_class;

// `config` is tokenizer_config.json.
bool gr_read_special_tokens(gr_tokenizer *self, const char *folder, json_t *config,
                            gr_tokenizer_class class);

// The object in a file that may be absent: then an empty one. NULL after a failure.
json_t *gr_read_optional_json(const char *folder, const char *name, gr_error *error);
