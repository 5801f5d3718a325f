// Writes a tokenizer as GGUF metadata. That can only name one of a few families, so any other
// tokenizer is refused: its file would give other ids.
#include "pretrained/tokenizer/gguf.h"

#include "base/alloc.h"
#include "io/gguf_writer.h"
#include "pretrained/tokenizer/families.h"
#include "pretrained/tokenizer/state.h"
#include "pretrained/tokenizer/unicode.h"

#include <string.h>

static bool refuse(const gr_tokenizer *self, const char *what, const char *token) {
    return gr_fail(self->error, GR_UNSUPPORTED, "GGUF cannot hold this tokenizer's %s%s%.40s%s",
                   what, token ? " \"" : "", token ? token : "", token ? "\"" : "");
}

// ---- The family

// Takes over the description.
static bool is_described_by(const gr_tokenizer *self, json_t *description) {
    gr_pipeline other = {0};
    bool is_same = (description || gr_no_memory(self->error)) && self->error->status == GR_OK &&
                   gr_pipeline_build(&other, description, self->error) &&
                   gr_pipeline_equal(&self->pipeline, &other);
    gr_pipeline_free(&other);
    json_decref(description);
    return is_same;
}

static bool write_byte_level_family(const gr_tokenizer *self, gr_gguf_writer *writer) {
    bool is_nfc = self->pipeline.normalizer.count > 0;
    const gr_byte_level_family *family = gr_byte_level_families;
    while (family->name && !is_described_by(self, gr_describe_byte_level(family, is_nfc)))
        family++;
    if (!family->name)
        return false;
    gr_gguf_add_string(writer, GR_GGML "model", "gpt2");
    gr_gguf_add_string(writer, GR_GGML "pre", family->name);
    if (is_nfc || family->is_nfc)
        gr_gguf_add_bool(writer, GR_GGML "normalizer.nfc", is_nfc);
    return true;
}

static bool write_sentencepiece_family(const gr_tokenizer *self, gr_gguf_writer *writer) {
    static const char *const schemes[] = {NULL, "always", "first", "never"};
    bool adds_space = self->pipeline.strip_count > 0;
    for (size_t i = 0; i < sizeof schemes / sizeof *schemes; i++) {
        if (!is_described_by(self, gr_describe_sentencepiece(adds_space, schemes[i])))
            continue;
        gr_gguf_add_string(writer, GR_GGML "model", "llama");
        gr_gguf_add_string(writer, GR_GGML "pre", "default");
        gr_gguf_add_bool(writer, GR_GGML "add_space_prefix", adds_space);
        if (schemes[i])
            gr_gguf_add_string(writer, GR_GGML "metaspace.prepend_scheme", schemes[i]);
        return true;
    }
    return false;
}

// ---- Settings that have no key

// A byte-level file has no token for the unknown, and the other kind must never need one.
static bool check_bytes(const gr_tokenizer *self) {
    const gr_vocabulary *vocabulary = &self->vocabulary;
    for (int byte = 0; byte < 256; byte++) {
        if (self->pipeline.byte_fallback && vocabulary->byte_ids[byte] < 0)
            return refuse(self, "byte_fallback, which lacks some bytes", NULL);
        if (!self->pipeline.byte_fallback && *self->pipeline.unknown &&
            vocabulary->letter_ids[gr_letter_of_byte((unsigned char)byte)] < 0)
            return refuse(self, "unk_token", self->pipeline.unknown);
    }
    return true;
}

static bool check_added(const gr_tokenizer *self) {
    for (size_t i = 0; i < self->added_count; i++) {
        const gr_added_token *token = &self->added[i];
        if (token->lstrip || token->rstrip || token->single_word)
            return refuse(self, "lstrip, rstrip or single_word for", token->content);
        if (token->normalized && strcmp(token->content, token->normal_form) != 0)
            return refuse(self, "normalized token", token->content);
    }
    return !self->split_special_tokens || refuse(self, "split_special_tokens", NULL);
}

// ---- Tokens and merges

static int32_t type_of(const gr_tokenizer *self, int32_t id) {
    const gr_token *token =
        gr_tokenizer_id_to_token(self, id) ? &self->vocabulary.tokens[id] : NULL;
    if (!token)
        return GR_TOKEN_UNUSED;
    if (token->added && !self->added[token->added - 1].special)
        return GR_TOKEN_USER_DEFINED;
    if (token->added)
        return self->pipeline.byte_fallback && id == gr_tokenizer_special_id(self, "unk_token")
                   ? GR_TOKEN_UNKNOWN
                   : GR_TOKEN_CONTROL;
    for (int byte = 0; self->pipeline.byte_fallback && byte < 256; byte++)
        if (self->vocabulary.byte_ids[byte] == id)
            return GR_TOKEN_BYTE;
    return GR_TOKEN_NORMAL;
}

// `texts` holds `count` of them, each with its zero byte.
static bool write_texts(const gr_tokenizer *self, const char *key, gr_string_buffer *texts,
                        size_t count, gr_gguf_writer *writer) {
    const char **list = (const char **)gr_alloc(count, sizeof(char *));
    bool ok = (list || gr_no_memory(self->error)) && gr_string_ok(texts, self->error);
    for (size_t i = 0; ok && i < count; i++)
        list[i] = i ? list[i - 1] + strlen(list[i - 1]) + 1 : texts->text;
    if (ok)
        gr_gguf_add_strings(writer, key, list, NULL, count);
    gr_free((void *)list);
    gr_string_free(texts);
    return ok;
}

static bool write_tokens(const gr_tokenizer *self, int32_t *types, int32_t size,
                         gr_gguf_writer *writer) {
    gr_string_buffer texts = {0};
    for (int32_t id = 0; id < size; id++) {
        types[id] = type_of(self, id);
        if (types[id] == GR_TOKEN_UNUSED)
            gr_string_printf(&texts, "[PAD%d]%c", id, '\0');
        else
            gr_string_printf(&texts, "%s%c", gr_tokenizer_id_to_token(self, id), '\0');
    }
    gr_gguf_add_numbers(writer, GR_GGML "token_type", "i32", types, (size_t)size);
    return write_texts(self, GR_GGML "tokens", &texts, (size_t)size, writer);
}

static bool write_merges(const gr_tokenizer *self, gr_gguf_writer *writer) {
    const gr_vocabulary *vocabulary = &self->vocabulary;
    gr_merge *merges = gr_vocabulary_ranked(vocabulary);
    gr_string_buffer texts = {.failed = !merges};
    for (size_t i = 0; merges && i < vocabulary->merge_count; i++) {
        const char *left = vocabulary->tokens[merges[i].left].spelling;
        if (strchr(left, ' '))
            refuse(self, "merge of", left);
        gr_string_printf(&texts, "%s %s%c", left, vocabulary->tokens[merges[i].right].spelling,
                         '\0');
    }
    gr_free(merges);
    return write_texts(self, GR_GGML "merges", &texts, vocabulary->merge_count, writer);
}

// With scores, any two tokens that spell a third are merged, so each such pair must be a merge.
static bool check_every_pair_merges(const gr_tokenizer *self, const int32_t *ranks, int32_t size) {
    gr_vocabulary derived = self->vocabulary;
    derived.size = derived.size < (size_t)size ? derived.size : (size_t)size;
    derived.merges = NULL;
    derived.merge_count = derived.merge_capacity = 0;
    bool ok = gr_vocabulary_derive_merges(&derived, ranks, self->error);
    for (size_t i = 0; ok && i < derived.merge_count; i++) {
        gr_merge merge = derived.merges[i];
        ok = gr_vocabulary_find_merge(&self->vocabulary, merge.left, merge.right) ||
             refuse(self, "merges, which are not SentencePiece's: one is missing for",
                    derived.tokens[merge.joined].spelling);
    }
    gr_free(derived.merges);
    return ok;
}

static bool write_scores(const gr_tokenizer *self, const int32_t *types, int32_t size,
                         gr_gguf_writer *writer) {
    const gr_vocabulary *vocabulary = &self->vocabulary;
    int32_t *ranks = gr_alloc((size_t)size, sizeof *ranks);
    float *scores = gr_alloc((size_t)size, sizeof *scores);
    bool ok = (ranks && scores) || gr_no_memory(self->error);
    for (int32_t id = 0; ok && id < size; id++) {
        ranks[id] = types[id] == GR_TOKEN_NORMAL ? 0 : -1;
        scores[id] = -GR_MOST_TOKENS;
    }
    for (size_t i = 0; ok && i < vocabulary->merge_count; i++) {
        gr_merge merge = vocabulary->merges[i];
        if (merge.joined < size && (float)-merge.rank > scores[merge.joined])
            scores[merge.joined] = (float)-merge.rank;
    }
    ok = ok && check_every_pair_merges(self, ranks, size);
    if (ok)
        gr_gguf_add_numbers(writer, GR_GGML "scores", "f32", scores, (size_t)size);
    gr_free(ranks);
    gr_free(scores);
    return ok;
}

// ---- Special tokens and templates

// GGUF can put only the token of that role at either end of a text.
static bool write_end(const gr_tokenizer *self, const json_t *ids, const char *role,
                      const char *key, gr_gguf_writer *writer) {
    size_t count = json_array_size(ids);
    gr_gguf_add_bool(writer, key, count > 0);
    return count == 0 ||
           (count == 1 &&
            json_integer_value(json_array_get(ids, 0)) == gr_tokenizer_special_id(self, role)) ||
           refuse(self, "post_processor, which adds another token than the", role);
}

static bool write_roles(const gr_tokenizer *self, int32_t size, gr_gguf_writer *writer) {
    for (const gr_gguf_role *entry = gr_gguf_roles; entry->role; entry++) {
        int32_t id = gr_tokenizer_special_id(self, entry->role);
        if (id >= 0 && id < size)
            gr_gguf_add_u32(writer, entry->key, id);
    }
    return write_end(self, self->pipeline.before, "bos_token", GR_GGML "add_bos_token", writer) &&
           write_end(self, self->pipeline.after, "eos_token", GR_GGML "add_eos_token", writer);
}

static bool write_templates(const gr_tokenizer *self, gr_gguf_writer *writer) {
    gr_string_buffer key = {0}, names = {0};
    size_t count = 0;
    const char *name;
    json_t *text;
    json_object_foreach (self->chat_templates, name, text) {
        gr_string_clear(&key);
        gr_string_printf(&key, GR_TEMPLATE_KEY);
        if (strcmp(name, "default") != 0) {
            gr_string_printf(&key, ".%s", name);
            gr_string_append(&names, name, strlen(name) + 1);
            count++;
        }
        if (gr_string_ok(&key, self->error))
            gr_gguf_add_string(writer, key.text, json_string_value(text));
    }
    gr_string_free(&key);
    return count == 0 || write_texts(self, GR_TEMPLATE_KEY "s", &names, count, writer);
}

bool gr_tokenizer_write_gguf(const gr_tokenizer *tokenizer, int64_t size, gr_gguf_writer *writer) {
    bool has_scores = tokenizer->pipeline.byte_fallback;
    if (size > GR_MOST_TOKENS)
        return gr_fail(tokenizer->error, GR_UNSUPPORTED, "it has more tokens than the limit of %d",
                       GR_MOST_TOKENS);
    if (!(has_scores ? write_sentencepiece_family : write_byte_level_family)(tokenizer, writer))
        return refuse(tokenizer,
                      "normalizer, pre_tokenizer, ignore_merges and decoder, which are not those "
                      "of GPT-2, SmolLM, Llama or Qwen2",
                      NULL);
    int32_t *types = gr_alloc((size_t)size, sizeof *types);
    bool ok = (types || gr_no_memory(tokenizer->error)) && check_bytes(tokenizer) &&
              check_added(tokenizer) && write_tokens(tokenizer, types, (int32_t)size, writer) &&
              (has_scores ? write_scores(tokenizer, types, (int32_t)size, writer)
                          : write_merges(tokenizer, writer)) &&
              write_roles(tokenizer, (int32_t)size, writer) && write_templates(tokenizer, writer);
    gr_free(types);
    return ok && gr_ok(tokenizer->context);
}
