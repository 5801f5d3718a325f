// Added tokens: keeping them, and finding them in a text.
#include "pretrained/tokenizer/state.h"

#include "base/alloc.h"
#include "pretrained/folder/settings.h"
#include "pretrained/tokenizer/unicode.h"

#include <stdlib.h>
#include <string.h>

// ---- Keeping

gr_added_token *gr_added_find(const gr_tokenizer *self, const char *content) {
    const json_t *id = json_object_get(self->added_ids, content);
    return id ? &self->added[self->vocabulary.tokens[json_integer_value(id)].added - 1] : NULL;
}

static bool check_id(gr_tokenizer *self, gr_added_token token, int32_t id) {
    return token.id == -1 || token.id == id ||
           gr_fail(self->error, GR_FORMAT,
                   "the added token \"%.40s\" has the id %d, but the tokens before it give it %d",
                   token.content, token.id, id);
}

bool gr_added_put(gr_tokenizer *self, gr_added_token token) {
    gr_vocabulary *vocabulary = &self->vocabulary;
    if (!*token.content)
        return true;
    gr_added_token *earlier = gr_added_find(self, token.content);
    int32_t known = earlier ? earlier->id
                            : gr_vocabulary_find(vocabulary, token.content, strlen(token.content));
    int32_t id = known >= 0 ? known : (int32_t)vocabulary->size;
    if (!check_id(self, token, id) ||
        !gr_setting_put(self->added_ids, token.content, json_integer(id), self->error))
        return false;
    token.id = id;
    token.content = json_object_iter_key(json_object_iter_at(self->added_ids, token.content));
    if (earlier) {
        token.special |= earlier->special;
        *earlier = token;
        return true;
    }
    gr_added_token *added =
        gr_grow(self->added, &self->added_capacity, self->added_count + 1, sizeof *added);
    if (!added)
        return gr_no_memory(self->error);
    self->added = added;
    if (known < 0 && !gr_vocabulary_place(vocabulary, token.content, id, self->error))
        return false;
    added[self->added_count++] = token;
    vocabulary->tokens[id].added = (int32_t)self->added_count;
    return true;
}

static bool normalize(gr_tokenizer *self, gr_added_token *token, gr_string_buffer *rooms) {
    const gr_text_steps *steps = &self->pipeline.normalizer;
    gr_text_piece piece = {token->content, strlen(token->content), true};
    gr_text_budget budget = gr_text_budget_for(piece.length, self->error);
    if (!gr_text_rewrite(steps->items, steps->count, &piece, rooms, &budget))
        return false;
    if (piece.length > GR_LONGEST_TOKEN)
        return gr_fail(self->error, GR_UNSUPPORTED,
                       "once normalized, the token \"%.40s\" is longer than the limit of %d bytes",
                       token->content, GR_LONGEST_TOKEN);
    token->normal_form = gr_copy_string(piece.text);
    return token->normal_form || gr_no_memory(self->error);
}

static int by_text(const void *first, const void *second) {
    const struct gr_added_entry *a = first, *b = second;
    int order = strcmp(a->text, b->text);
    return order ? order : a->token->id - b->token->id;
}

static bool fill_index(gr_tokenizer *self, gr_added_index *index, bool normalized,
                       bool as_written) {
    index->entries = gr_alloc(self->added_count, sizeof *index->entries);
    if (!index->entries)
        return gr_no_memory(self->error);
    for (size_t i = 0; i < self->added_count; i++) {
        const gr_added_token *token = &self->added[i];
        const char *text = as_written ? token->content : token->normal_form;
        if (token->normalized == normalized && *text) {
            index->entries[index->count++] = (struct gr_added_entry){text, token};
            index->may_start[(unsigned char)*text] = true;
        }
    }
    qsort(index->entries, index->count, sizeof *index->entries, by_text);
    return true;
}

bool gr_added_index_all(gr_tokenizer *self) {
    gr_string_buffer rooms[GR_MOST_TEXT_STEPS] = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < self->added_count; i++)
        ok = !self->added[i].normalized || normalize(self, &self->added[i], rooms);
    for (size_t i = 0; i < GR_MOST_TEXT_STEPS; i++)
        gr_string_free(&rooms[i]);
    return ok && fill_index(self, &self->raw, false, true) &&
           fill_index(self, &self->normalized, true, false) &&
           fill_index(self, &self->normalized_as_written, true, true);
}

void gr_added_free(gr_tokenizer *self) {
    for (size_t i = 0; i < self->added_count; i++)
        gr_free((void *)self->added[i].normal_form);
    gr_free(self->added);
    json_decref(self->added_ids);
    gr_free(self->raw.entries);
    gr_free(self->normalized.entries);
    gr_free(self->normalized_as_written.entries);
}

// ---- Finding

// Of the entries from `low` to `high`, the first whose byte at `depth` is at least `byte`.
static size_t first_from(const struct gr_added_entry *entries, size_t low, size_t high,
                         size_t depth, int byte) {
    while (low < high) {
        size_t middle = (low + high) / 2;
        if ((unsigned char)entries[middle].text[depth] < byte)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// The longest entry that `text` starts with, or NULL. Each byte narrows down the candidates.
static const struct gr_added_entry *longest_at(const gr_added_index *index, const char *text,
                                               size_t length) {
    const struct gr_added_entry *longest = NULL, *entries = index->entries;
    size_t low = 0, high = index->may_start[(unsigned char)*text] ? index->count : 0;
    for (size_t depth = 0; low < high && depth < length; depth++) {
        low = first_from(entries, low, high, depth, (unsigned char)text[depth]);
        high = first_from(entries, low, high, depth, (unsigned char)text[depth] + 1);
        if (low < high && !entries[low].text[depth + 1])
            longest = &entries[low];
    }
    return longest;
}

// These two move `*at` over one character, and give 0 at the piece's edge. They pass over marks.
static int32_t step_back(gr_text_piece piece, size_t *at) {
    while (*at > 0 && piece.text[*at - 1] == GR_PLAIN_MARK)
        --*at;
    return *at > 0 ? gr_previous_character(piece.text, at) : 0;
}

static int32_t step_on(gr_text_piece piece, size_t *at) {
    while (*at < piece.length && piece.text[*at] == GR_PLAIN_MARK)
        ++*at;
    return *at < piece.length ? gr_next_character(piece.text, at) : 0;
}

static bool counts(const gr_added_search *search, const gr_added_token *token, size_t start,
                   size_t end) {
    gr_text_piece piece = search->piece;
    if ((token->special && search->skips_special) ||
        (end < piece.length && piece.text[end] == GR_PLAIN_MARK))
        return false;
    return !token->single_word || (!gr_is_word_character(step_back(piece, &start)) &&
                                   !gr_is_word_character(step_on(piece, &end)));
}

static void swallow_space(gr_added_search *search, const gr_added_token *token, size_t start,
                          size_t end) {
    for (size_t at = start;
         token->lstrip && at > search->end && gr_is_white_space(step_back(search->piece, &at));)
        start = at;
    if (token->rstrip) {
        // Tokens of white space may lie within what the last one swallowed, which is not read
        // again.
        end = end > search->space_end ? end : search->space_end;
        for (size_t at = end; gr_is_white_space(step_on(search->piece, &at));)
            end = at;
        search->space_end = end;
    }
    search->start = start > search->end ? start : search->end;
    search->end = end;
}

const gr_added_token *gr_added_next(gr_added_search *search) {
    gr_text_piece piece = search->piece;
    while (search->index->count > 0 && search->next < piece.length) {
        size_t start = search->next;
        const struct gr_added_entry *entry =
            longest_at(search->index, piece.text + start, piece.length - start);
        search->next += entry ? strlen(entry->text) : 1;
        if (entry && counts(search, entry->token, start, search->next)) {
            swallow_space(search, entry->token, start, search->next);
            return entry->token;
        }
    }
    return NULL;
}
