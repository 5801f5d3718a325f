// Reads the tokenizer in a GGUF file's metadata, which lists the tokens and only names the rest.
#include "pretrained/tokenizer/gguf.h"

#include "base/alloc.h"
#include "base/text.h"
#include "io/directory.h"
#include "pretrained/folder/settings.h"
#include "pretrained/tokenizer/families.h"
#include "pretrained/tokenizer/state.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const gr_gguf_role gr_gguf_roles[] = {
    {"bos_token", GR_GGML "bos_token_id"},
    {"eos_token", GR_GGML "eos_token_id"},
    {"unk_token", GR_GGML "unknown_token_id"},
    {"sep_token", GR_GGML "seperator_token_id"}, // so spelt
    {"pad_token", GR_GGML "padding_token_id"},
    {"cls_token", GR_GGML "cls_token_id"},
    {"mask_token", GR_GGML "mask_token_id"},
    {NULL, NULL},
};

typedef struct reader {
    gr_tokenizer *tokenizer;
    gr_error *error;
    const gr_file *file;
    const gr_metadata *tokens, *types;
    bool has_scores; // SentencePiece's kind, and not a byte-level one
    bool adds_bos;   // unless the file says
} reader;

// ---- Single values

static int64_t integer_of(const reader *r, const char *key, int64_t otherwise) {
    const gr_metadata *value = gr_file_metadata(r->file, key);
    if (value && (gr_metadata_is_array(value) || !gr_metadata_integer(value, 0, &otherwise)))
        gr_fail(r->error, GR_FORMAT, "%s must be a whole number or a bool", key);
    return otherwise;
}

// NULL unless the item is UTF-8 with no zero in it.
static const char *text_at(const gr_metadata *value, int64_t index) {
    size_t length = 0;
    const char *text = gr_metadata_string(value, index, &length);
    return text && gr_valid_length(text) == length ? text : NULL;
}

static const char *text_of(const reader *r, const char *key, const char *otherwise) {
    const gr_metadata *value = gr_file_metadata(r->file, key);
    const char *text = text_at(value, 0);
    if (value && !text)
        gr_fail(r->error, GR_FORMAT, "%.60s must be UTF-8 text", key);
    return text ? text : otherwise;
}

static void refuse_if(const reader *r, const char *key, bool is_set) {
    if (is_set)
        gr_fail(r->error, GR_UNSUPPORTED, "it sets %s, which Gradus does not support here", key);
}

static void refuse_flag(const reader *r, const char *key) {
    refuse_if(r, key, integer_of(r, key, false));
}

// ---- The description

// Files of GPT-2 were written before there was a key for the pattern.
static json_t *describe_byte_level(reader *r) {
    const char *name = text_of(r, GR_GGML "pre", "default");
    bool is_gpt2 = strcmp(text_of(r, "general.architecture", ""), "gpt2") == 0;
    const gr_byte_level_family *family =
        gr_find_byte_level_family(is_gpt2 && strcmp(name, "default") == 0 ? "gpt-2" : name);
    if (!family) {
        gr_fail(r->error, GR_UNSUPPORTED,
                GR_GGML "pre is \"%.40s\"; Gradus supports gpt-2, smollm, llama-bpe and qwen2",
                name);
        return NULL;
    }
    refuse_flag(r, GR_GGML "add_space_prefix");
    refuse_if(r, GR_GGML "metaspace.prepend_scheme",
              strcmp(text_of(r, GR_GGML "metaspace.prepend_scheme", "never"), "never") != 0);
    r->adds_bos = family->adds_bos;
    return gr_describe_byte_level(family, integer_of(r, GR_GGML "normalizer.nfc", family->is_nfc));
}

static json_t *describe_sentencepiece(reader *r) {
    refuse_flag(r, GR_GGML "normalizer.nfc");
    r->adds_bos = true;
    return gr_describe_sentencepiece(integer_of(r, GR_GGML "add_space_prefix", true),
                                     text_of(r, GR_GGML "metaspace.prepend_scheme", NULL));
}

static bool describe(reader *r) {
    const char *model = text_of(r, GR_GGML "model", "gpt2");
    if (!r->tokens)
        return gr_fail(r->error, GR_FORMAT, "it holds no tokenizer; convert the model with one");
    r->has_scores = strcmp(model, "llama") == 0;
    if (!r->has_scores && strcmp(model, "gpt2") != 0)
        return gr_fail(r->error, GR_UNSUPPORTED,
                       GR_GGML "model is \"%.40s\"; Gradus supports gpt2 and llama", model);
    refuse_flag(r, GR_GGML "remove_extra_whitespaces");
    refuse_flag(r, GR_GGML "normalizer.lowercase");
    refuse_flag(r, GR_GGML "normalizer.strip_accents");
    refuse_flag(r, GR_GGML "add_sep_token");
    refuse_if(r, GR_GGML "precompiled_charsmap",
              gr_metadata_count(gr_file_metadata(r->file, GR_GGML "precompiled_charsmap")) > 0);
    r->tokenizer->description = r->has_scores ? describe_sentencepiece(r) : describe_byte_level(r);
    return r->error->status == GR_OK && (r->tokenizer->description || gr_no_memory(r->error));
}

// ---- The vocabulary

static int64_t type_of(const reader *r, int64_t id) {
    int64_t type = GR_TOKEN_NORMAL;
    gr_metadata_integer(r->types, id, &type);
    return type;
}

static bool read_tokens(reader *r) {
    int64_t count = gr_metadata_count(r->tokens);
    if (count > GR_MOST_TOKENS)
        return gr_fail(r->error, GR_UNSUPPORTED, "it has more tokens than the limit of %d",
                       GR_MOST_TOKENS);
    if (r->types &&
        (gr_metadata_count(r->types) != count || !gr_metadata_integer(r->types, 0, &(int64_t){0})))
        return gr_fail(r->error, GR_FORMAT, GR_GGML "token_type must have a number for each token");
    json_t *ids = json_object();
    for (int64_t id = 0; id < count && r->error->status == GR_OK; id++) {
        const char *spelling = text_at(r->tokens, id);
        if (!spelling)
            gr_fail(r->error, GR_FORMAT, "token %d is not UTF-8 text", (int)id);
        else if (type_of(r, id) != GR_TOKEN_UNUSED)
            gr_setting_put(ids, spelling, json_integer(id), r->error);
    }
    return gr_vocabulary_adopt(&r->tokenizer->vocabulary, ids, r->error) &&
           r->error->status == GR_OK;
}

static bool read_merges(reader *r) {
    const gr_metadata *merges = gr_file_metadata(r->file, GR_GGML "merges");
    for (int64_t i = 0; i < gr_metadata_count(merges); i++)
        if (!gr_vocabulary_merge(&r->tokenizer->vocabulary, gr_metadata_string(merges, i, NULL),
                                 NULL, r->error))
            return false;
    return merges || gr_fail(r->error, GR_FORMAT, GR_GGML "merges is missing");
}

typedef struct scored {
    double score;
    int32_t id;
} scored;

static int by_falling_score(const void *first, const void *second) {
    const scored *a = first, *b = second;
    return (a->score < b->score) - (a->score > b->score);
}

// The token with the highest score is merged first, and equal scores share a rank.
static bool rank_by_scores(const reader *r, scored *order, int32_t *ranks, int32_t count) {
    const gr_metadata *scores = gr_file_metadata(r->file, GR_GGML "scores");
    for (int32_t id = 0; id < count; id++) {
        order[id].id = id;
        if (!gr_metadata_real(scores, id, &order[id].score) || isnan(order[id].score))
            return gr_fail(r->error, GR_FORMAT, GR_GGML "scores must have a number for each token");
    }
    qsort(order, (size_t)count, sizeof *order, by_falling_score);
    for (int32_t i = 0, rank = 0; i < count; i++) {
        rank += i > 0 && order[i].score != order[i - 1].score;
        int64_t type = type_of(r, order[i].id);
        ranks[order[i].id] = type == GR_TOKEN_NORMAL || type == GR_TOKEN_USER_DEFINED ? rank : -1;
    }
    return true;
}

static bool derive_merges(reader *r) {
    gr_vocabulary *vocabulary = &r->tokenizer->vocabulary;
    scored *order = gr_alloc(vocabulary->size, sizeof *order);
    int32_t *ranks = gr_alloc(vocabulary->size, sizeof *ranks);
    bool ok = ((order && ranks) || gr_no_memory(r->error)) &&
              rank_by_scores(r, order, ranks, (int32_t)vocabulary->size) &&
              gr_vocabulary_derive_merges(vocabulary, ranks, r->error);
    gr_free(order);
    gr_free(ranks);
    return ok;
}

// ---- Special tokens and templates

static bool add_token(reader *r, int32_t id, bool is_special) {
    const char *spelling = gr_tokenizer_id_to_token(r->tokenizer, id);
    return !spelling ||
           gr_added_put(r->tokenizer,
                        (gr_added_token){.content = spelling, .id = id, .special = is_special});
}

static int32_t default_id(const reader *r, const char *role) {
    int place = strcmp(role, "unk_token") == 0   ? 0
                : strcmp(role, "bos_token") == 0 ? 1
                : strcmp(role, "eos_token") == 0 ? 2
                                                 : -1;
    return r->has_scores || place < 0 ? place
           : r->types                 ? -1
                                      : gr_tokenizer_token_to_id(r->tokenizer, "<|endoftext|>");
}

// In a file that gives no types, the tokens that have roles are the special ones.
static bool read_special_tokens(reader *r) {
    gr_tokenizer *self = r->tokenizer;
    for (int32_t id = 0; id < gr_tokenizer_size(self); id++) {
        int64_t type = type_of(r, id);
        if (type >= GR_TOKEN_UNKNOWN && type <= GR_TOKEN_USER_DEFINED &&
            !add_token(r, id, type != GR_TOKEN_USER_DEFINED))
            return false;
    }
    for (const gr_gguf_role *entry = gr_gguf_roles; entry->role; entry++) {
        int64_t id = integer_of(r, entry->key, default_id(r, entry->role));
        if (id >= gr_metadata_count(r->tokens) && id != UINT32_MAX) // which is −1
            return gr_fail(r->error, GR_FORMAT, "%s is %lld, and no token has that id", entry->key,
                           (long long)id);
        const char *token = id < 0 ? NULL : gr_tokenizer_id_to_token(self, (int32_t)id);
        if (token && !(gr_setting_put(self->roles, entry->role, json_string(token), r->error) &&
                       (r->types || add_token(r, (int32_t)id, true))))
            return false;
    }
    json_t *unknown = r->has_scores ? json_object_get(self->roles, "unk_token") : NULL;
    return (!unknown || gr_setting_put(json_object_get(self->description, "model"), "unk_token",
                                       json_incref(unknown), r->error)) &&
           gr_tokenizer_add_ends(self, integer_of(r, GR_GGML "add_bos_token", r->adds_bos),
                                 integer_of(r, GR_GGML "add_eos_token", false));
}

static bool read_templates(reader *r) {
    for (int64_t i = 0; i < gr_file_key_count(r->file); i++) {
        const char *key = gr_file_key(r->file, i);
        if (strncmp(key, GR_TEMPLATE_KEY, strlen(GR_TEMPLATE_KEY)) != 0)
            continue;
        const char *rest = key + strlen(GR_TEMPLATE_KEY);
        if ((!*rest || *rest == '.') && !rest[gr_valid_length(rest)])
            gr_setting_put(r->tokenizer->chat_templates, *rest ? rest + 1 : "default",
                           json_string(text_of(r, key, "")), r->error);
    }
    return r->error->status == GR_OK;
}

gr_tokenizer *gr_tokenizer_read_gguf(const gr_file *file) {
    gr_tokenizer *self = file ? gr_tokenizer_create(file->context) : NULL;
    if (!self)
        return NULL;
    reader r = {.tokenizer = self,
                .error = self->error,
                .file = file,
                .tokens = gr_file_metadata(file, GR_GGML "tokens"),
                .types = gr_file_metadata(file, GR_GGML "token_type")};
    return gr_tokenizer_keep_if(self, describe(&r) && read_tokens(&r) &&
                                          (r.has_scores ? derive_merges(&r) : read_merges(&r)) &&
                                          read_special_tokens(&r) && read_templates(&r) &&
                                          gr_tokenizer_finish(self));
}
