// Text to ids. Each stage cuts a piece of the text into smaller ones and hands those to the next,
// so the file reads from the last stage up to the first.
#include "pretrained/tokenizer/state.h"

#include "base/alloc.h"
#include "base/text.h"
#include "pretrained/tokenizer/merging.h"
#include "pretrained/tokenizer/unicode.h"
#include "tensor/call.h"

#include <string.h>

typedef struct encoder {
    gr_tokenizer *tokenizer;
    gr_merger *merger;
    gr_text_budget budget;
    bool skips_special;
    gr_string_buffer unmarked, normalizer_rooms[GR_MOST_TEXT_STEPS], rooms[GR_MOST_TEXT_STEPS];
} encoder;

bool gr_id_list_append(gr_id_list *list, const int32_t *ids, size_t count) {
    int32_t *items = gr_grow(list->items, &list->capacity, list->count + count + 1, sizeof *items);
    if (!items)
        return false;
    list->items = items;
    for (size_t i = 0; i < count; i++)
        items[list->count++] = ids[i];
    return true;
}

static bool push(gr_tokenizer *self, int32_t id) {
    if (id >= self->model_size)
        return gr_fail(self->error, GR_FORMAT,
                       "the token \"%.40s\" is not among the model's %lld; the model was not "
                       "resized when it was added",
                       self->vocabulary.tokens[id].spelling, (long long)self->model_size);
    return gr_id_list_append(&self->ids, &id, 1) || gr_no_memory(self->error);
}

// ---- A word starts as one token for each character, and those are merged

static bool has_byte_tokens(const gr_tokenizer *self, const char *bytes, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (self->vocabulary.byte_ids[(unsigned char)bytes[i]] < 0)
            return false;
    return self->pipeline.byte_fallback;
}

// With no token for the unknown, such a character is left out, as in the tokenizers library.
static bool push_unknown(gr_tokenizer *self) {
    const char *unknown = self->pipeline.unknown;
    int32_t id = gr_vocabulary_find(&self->vocabulary, unknown, strlen(unknown));
    return !*unknown || (id >= 0 ? push(self, id)
                                 : gr_fail(self->error, GR_FORMAT,
                                           "the text needs the unk_token \"%.40s\", which is not "
                                           "in the vocabulary",
                                           unknown));
}

static bool push_characters(gr_tokenizer *self, gr_text_piece word) {
    const gr_vocabulary *vocabulary = &self->vocabulary;
    bool ok = true, after_unknown = false;
    for (size_t start = 0, end = 0; ok && start < word.length; start = end) {
        int32_t character = gr_next_character(word.text, &end);
        int32_t id = character < GR_BYTE_LETTERS
                         ? vocabulary->letter_ids[character]
                         : gr_vocabulary_find(vocabulary, word.text + start, end - start);
        bool is_unknown = id < 0 && !has_byte_tokens(self, word.text + start, end - start);
        if (id >= 0)
            ok = push(self, id);
        else if (is_unknown)
            ok = (after_unknown && self->pipeline.fuse_unknown) || push_unknown(self);
        else
            for (size_t at = start; ok && at < end; at++)
                ok = push(self, vocabulary->byte_ids[(unsigned char)word.text[at]]);
        after_unknown = is_unknown;
    }
    return ok;
}

static bool encode_word(encoder *e, gr_text_piece word) {
    gr_tokenizer *self = e->tokenizer;
    int32_t whole = self->pipeline.ignore_merges
                        ? gr_vocabulary_find(&self->vocabulary, word.text, word.length)
                        : -1;
    if (whole >= 0)
        return push(self, whole);
    size_t start = self->ids.count;
    if (!push_characters(self, word))
        return false;
    size_t count = self->ids.count - start;
    if (!gr_merge_word(e->merger, self->ids.items + start, &count))
        return gr_no_memory(self->error);
    self->ids.count = start + count;
    return true;
}

// ---- The pre-tokenizer cuts the text into words

typedef struct remaining_steps {
    encoder *encoder;
    size_t first;
} remaining_steps;

static bool pre_tokenize(void *state, gr_text_piece piece) {
    const remaining_steps *remaining = state;
    encoder *e = remaining->encoder;
    const gr_text_steps *steps = &e->tokenizer->pipeline.pre_tokenizer;
    for (size_t i = remaining->first; i < steps->count; i++) {
        if (steps->items[i].kind == GR_TEXT_SPLIT)
            return gr_text_split(&steps->items[i], piece, &e->budget, pre_tokenize,
                                 &(remaining_steps){e, i + 1});
        if (!gr_text_rewrite(&steps->items[i], 1, &piece, &e->rooms[i], &e->budget))
            return false;
    }
    return encode_word(e, piece);
}

static bool encode_normalized(encoder *e, gr_text_piece piece) {
    return pre_tokenize(&(remaining_steps){e, 0}, piece);
}

// ---- Added tokens are taken out, before the normalizer and after it

static bool split_at_added(encoder *e, const gr_added_index *index, gr_text_piece piece,
                           bool (*encode_between)(encoder *e, gr_text_piece piece)) {
    gr_added_search search = {.index = index, .piece = piece, .skips_special = e->skips_special};
    size_t done = 0;
    for (const gr_added_token *token; (token = gr_added_next(&search)); done = search.end)
        if ((done < search.start && !encode_between(e, gr_text_part(piece, done, search.start))) ||
            !push(e->tokenizer, token->id))
            return false;
    return done == piece.length || encode_between(e, gr_text_part(piece, done, piece.length));
}

static bool normalize(encoder *e, gr_text_piece *piece) {
    const gr_text_steps *steps = &e->tokenizer->pipeline.normalizer;
    return gr_text_rewrite(steps->items, steps->count, piece, e->normalizer_rooms, &e->budget);
}

static bool encode_without_marks(encoder *e, gr_text_piece piece) {
    gr_string_clear(&e->unmarked);
    for (size_t i = 0; i < piece.length; i++)
        gr_string_append(&e->unmarked, piece.text + i, piece.text[i] != GR_PLAIN_MARK);
    piece = (gr_text_piece){e->unmarked.text, e->unmarked.size, piece.is_first};
    return gr_string_ok(&e->unmarked, e->budget.error) && normalize(e, &piece) &&
           (piece.length == 0 || encode_normalized(e, piece));
}

// Marks cannot pass through the normalizer, so a piece that has some is searched before it.
static bool encode_raw(encoder *e, gr_text_piece piece) {
    if (memchr(piece.text, GR_PLAIN_MARK, piece.length))
        return split_at_added(e, &e->tokenizer->normalized_as_written, piece, encode_without_marks);
    return normalize(e, &piece) &&
           split_at_added(e, &e->tokenizer->normalized, piece, encode_normalized);
}

// ---- The whole text

typedef struct encoding {
    bool add_special_tokens, is_plain, has_marks;
} encoding;

static bool check_text(const char *text, bool has_marks, gr_error *error) {
    if (!text)
        return gr_fail(error, GR_INVALID, "the text is NULL");
    size_t valid = gr_valid_length(text);
    while (has_marks && text[valid] == GR_PLAIN_MARK)
        valid += 1 + gr_valid_length(text + valid + 1);
    return !text[valid] ||
           gr_fail(error, GR_INVALID, "byte %zu of the text is not UTF-8", valid + 1);
}

static bool push_list(gr_tokenizer *self, const json_t *ids) {
    for (size_t i = 0; i < json_array_size(ids); i++)
        if (!push(self, (int32_t)json_integer_value(json_array_get(ids, i))))
            return false;
    return true;
}

static bool encode_text(gr_tokenizer *self, const char *text, encoding how) {
    gr_text_piece whole = {text, strlen(text), true};
    encoder e = {.tokenizer = self,
                 .merger = gr_merger_create(&self->vocabulary),
                 .budget = gr_text_budget_for(whole.length, self->error),
                 .skips_special = how.is_plain || self->split_special_tokens};
    self->ids.count = 0;
    bool ok = ((e.merger && gr_id_list_append(&self->ids, NULL, 0)) || gr_no_memory(self->error)) &&
              (!how.add_special_tokens || push_list(self, self->pipeline.before)) &&
              split_at_added(&e, &self->raw, whole, encode_raw) &&
              (!how.add_special_tokens || push_list(self, self->pipeline.after));
    gr_merger_destroy(e.merger);
    gr_string_free(&e.unmarked);
    for (size_t i = 0; i < GR_MOST_TEXT_STEPS; i++) {
        gr_string_free(&e.normalizer_rooms[i]);
        gr_string_free(&e.rooms[i]);
    }
    return ok;
}

static const int32_t *encode(const char *caller, gr_tokenizer *self, const char *text, encoding how,
                             size_t *count) {
    gr_call call = {.name = caller, .context = self ? self->context : NULL};
    if (count)
        *count = 0;
    if (!self || !gr_enter(&call))
        return NULL;
    bool ok = count && check_text(text, how.has_marks, self->error) && encode_text(self, text, how);
    if (ok)
        *count = self->ids.count;
    else if (!count)
        gr_refuse(self->context, "the count is NULL");
    gr_leave(&call, NULL);
    return ok ? self->ids.items : NULL;
}

const int32_t *gr_tokenizer_encode(gr_tokenizer *tokenizer, const char *text,
                                   bool add_special_tokens, size_t *count) {
    return encode(__func__, tokenizer, text, (encoding){.add_special_tokens = add_special_tokens},
                  count);
}

const int32_t *gr_tokenizer_encode_plain(gr_tokenizer *tokenizer, const char *text,
                                         bool add_special_tokens, size_t *count) {
    return encode(__func__, tokenizer, text,
                  (encoding){.add_special_tokens = add_special_tokens, .is_plain = true}, count);
}

const int32_t *gr_tokenizer_encode_marked(gr_tokenizer *tokenizer, const char *text,
                                          size_t *count) {
    return encode(__func__, tokenizer, text, (encoding){.has_marks = true}, count);
}
