// Fills in and checks the tables of tokens and merges.
#include "pretrained/tokenizer/vocabulary.h"

#include "base/alloc.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

// ---- Tokens

bool gr_vocabulary_place(gr_vocabulary *self, const char *spelling, int64_t id, gr_error *error) {
    if (id < 0 || id >= GR_MOST_TOKENS)
        return gr_fail(error, GR_FORMAT,
                       "the id of the token \"%.40s\" must be a whole number below the limit of %d",
                       spelling, GR_MOST_TOKENS);
    if (strlen(spelling) > GR_LONGEST_TOKEN)
        return gr_fail(error, GR_UNSUPPORTED,
                       "the token \"%.40s\" is longer than the limit of %d bytes", spelling,
                       GR_LONGEST_TOKEN);
    gr_token *tokens = gr_grow(self->tokens, &self->token_capacity, (size_t)id + 1, sizeof *tokens);
    if (!tokens)
        return gr_no_memory(error);
    self->tokens = tokens;
    while (self->size <= (size_t)id)
        tokens[self->size++] = (gr_token){0};
    if (tokens[id].spelling)
        return gr_fail(error, GR_FORMAT, "the tokens \"%.40s\" and \"%.40s\" have the same id",
                       tokens[id].spelling, spelling);
    tokens[id].spelling = spelling;
    return true;
}

bool gr_vocabulary_adopt(gr_vocabulary *self, json_t *ids, gr_error *error) {
    const char *spelling;
    json_t *id;
    self->ids = ids;
    if (!ids)
        return gr_no_memory(error);
    json_object_foreach (ids, spelling, id)
        if (!gr_vocabulary_place(self, spelling, json_is_integer(id) ? json_integer_value(id) : -1,
                                 error))
            return false;
    return self->size > 0 || gr_fail(error, GR_FORMAT, "its vocabulary has no tokens");
}

int32_t gr_vocabulary_find(const gr_vocabulary *self, const char *spelling, size_t length) {
    json_t *id = length > GR_LONGEST_TOKEN ? NULL : json_object_getn(self->ids, spelling, length);
    return id ? (int32_t)json_integer_value(id) : -1;
}

// ---- Merges

static bool append_merge(gr_vocabulary *self, gr_merge merge, gr_error *error) {
    if (self->merge_count == GR_MOST_TOKENS)
        return gr_fail(error, GR_UNSUPPORTED, "it has more merges than the limit of %d",
                       GR_MOST_TOKENS);
    gr_merge *merges =
        gr_grow(self->merges, &self->merge_capacity, self->merge_count + 1, sizeof *merges);
    if (!merges)
        return gr_no_memory(error);
    self->merges = merges;
    merges[self->merge_count++] = merge;
    self->tokens[merge.joined].is_merged = true;
    return true;
}

bool gr_vocabulary_merge(gr_vocabulary *self, const char *left, const char *right,
                         gr_error *error) {
    left = left ? left : "";
    size_t first = right ? strlen(left) : strcspn(left, " ");
    right = right ? right : left + first + (left[first] == ' ');
    size_t second = strlen(right);
    gr_merge merge = {gr_vocabulary_find(self, left, first),
                      gr_vocabulary_find(self, right, second), -1, (int32_t)self->merge_count};
    if (merge.left >= 0 && merge.right >= 0) {
        char joined[2 * GR_LONGEST_TOKEN + 1];
        memcpy(joined, left, first + 1);
        memcpy(joined + first, right, second + 1);
        merge.joined = gr_vocabulary_find(self, joined, first + second);
    }
    if (merge.joined < 0)
        return gr_fail(error, GR_FORMAT, "merge %d, \"%.40s\", is not of two tokens into a third",
                       merge.rank + 1, left);
    return append_merge(self, merge, error);
}

bool gr_vocabulary_derive_merges(gr_vocabulary *self, const int32_t *ranks, gr_error *error) {
    enum { MOST_WORK = 1000000000 }; // Llama 2 takes two million
    size_t work = 0;
    for (int32_t id = 0; id < (int32_t)self->size; id++) {
        const char *spelling = self->tokens[id].spelling;
        size_t length = spelling && ranks[id] >= 0 ? strlen(spelling) : 0;
        work += length * length;
        if (work > MOST_WORK)
            return gr_fail(error, GR_UNSUPPORTED,
                           "the squares of its tokens' lengths add up to more than the limit of %d",
                           MOST_WORK);
        for (size_t cut = 1; cut < length; cut++) {
            int32_t left = gr_vocabulary_find(self, spelling, cut);
            int32_t right = left < 0 ? -1 : gr_vocabulary_find(self, spelling + cut, length - cut);
            if (right >= 0 && !append_merge(self, (gr_merge){left, right, id, ranks[id]}, error))
                return false;
        }
    }
    return true;
}

static int by_pair(const void *first, const void *second) {
    const gr_merge *a = first, *b = second;
    return a->left != b->left ? a->left - b->left : a->right - b->right;
}

static int by_pair_and_rank(const void *first, const void *second) {
    const gr_merge *a = first, *b = second;
    return by_pair(a, b) ? by_pair(a, b) : a->rank - b->rank;
}

// A pair that is listed twice has its later rank, as in the tokenizers library.
static void sort_merges(gr_vocabulary *self) {
    size_t kept = 0;
    qsort(self->merges, self->merge_count, sizeof *self->merges, by_pair_and_rank);
    for (size_t i = 0; i < self->merge_count; i++)
        if (i + 1 == self->merge_count || by_pair(&self->merges[i], &self->merges[i + 1]) != 0)
            self->merges[kept++] = self->merges[i];
    self->merge_count = kept;
}

void gr_vocabulary_finish(gr_vocabulary *self) {
    char text[8];
    for (int32_t letter = 0; letter < GR_BYTE_LETTERS; letter++) {
        size_t length = (size_t)utf8proc_encode_char(letter, (uint8_t *)text);
        self->letter_ids[letter] = gr_vocabulary_find(self, text, length);
    }
    for (unsigned byte = 0; byte < 256; byte++) {
        size_t length = (size_t)snprintf(text, sizeof text, "<0x%02X>", byte);
        self->byte_ids[byte] = gr_vocabulary_find(self, text, length);
    }
    if (self->merges)
        sort_merges(self);
}

const gr_merge *gr_vocabulary_find_merge(const gr_vocabulary *self, int32_t left, int32_t right) {
    gr_merge pair = {.left = left, .right = right};
    return self->merges ? bsearch(&pair, self->merges, self->merge_count, sizeof pair, by_pair)
                        : NULL;
}

typedef struct ranked_merge {
    gr_merge merge;
    int left_length, right_length;
} ranked_merge;

// Among equal ranks the leftmost place wins, so a run of spaces grows from its left end. A list has
// no equal ranks, and does the same if the longer left part comes first.
static int by_rank(const void *first, const void *second) {
    const ranked_merge *a = first, *b = second;
    return a->merge.rank != b->merge.rank       ? a->merge.rank - b->merge.rank
           : a->left_length != b->left_length   ? b->left_length - a->left_length
           : a->right_length != b->right_length ? b->right_length - a->right_length
                                                : by_pair(&a->merge, &b->merge);
}

gr_merge *gr_vocabulary_ranked(const gr_vocabulary *self) {
    ranked_merge *order = gr_alloc(self->merge_count, sizeof *order);
    gr_merge *merges = order ? gr_alloc(self->merge_count, sizeof *merges) : NULL;
    if (merges) {
        for (size_t i = 0; i < self->merge_count; i++) {
            gr_merge merge = self->merges[i];
            order[i] = (ranked_merge){merge, (int)strlen(self->tokens[merge.left].spelling),
                                      (int)strlen(self->tokens[merge.right].spelling)};
        }
        qsort(order, self->merge_count, sizeof *order, by_rank);
        for (size_t i = 0; i < self->merge_count; i++)
            merges[i] = order[i].merge;
    }
    gr_free(order);
    return merges;
}

void gr_vocabulary_free(gr_vocabulary *self) {
    json_decref(self->ids);
    gr_free(self->tokens);
    gr_free(self->merges);
}
