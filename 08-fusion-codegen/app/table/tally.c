// Counts the different values of a column, by sorting: first by spelling, and then by meaning.
#include "app/table/sheet.h"

#include "base/alloc.h"

#include <stdlib.h>
#include <string.h>

enum { LETTERS = 26 };

static int by_spelling(const void *first, const void *second) {
    return strcmp(((const gr_word *)first)->text, ((const gr_word *)second)->text);
}

// Of those with one key, the commonest comes first, and then the shortest.
static int by_key(const void *first, const void *second) {
    const gr_word *a = first, *b = second;
    int order = strcmp(a->key, b->key);
    if (order == 0 && a->count != b->count)
        return a->count > b->count ? -1 : 1;
    if (order == 0 && strlen(a->text) != strlen(b->text))
        return strlen(a->text) < strlen(b->text) ? -1 : 1;
    return order ? order : strcmp(a->text, b->text);
}

// Makes one of each run of equal words.
static void merge(gr_tally *tally, bool keyed) {
    int64_t kept = 0;
    qsort(tally->words, (size_t)tally->count, sizeof *tally->words, keyed ? by_key : by_spelling);
    for (const gr_word *word = tally->words; word < tally->words + tally->count; word++) {
        gr_word *last = kept ? &tally->words[kept - 1] : NULL;
        if (!last || strcmp(keyed ? last->key : last->text, keyed ? word->key : word->text) != 0) {
            tally->words[kept++] = *word;
            continue;
        }
        last->count += word->count;
        last->other = keyed ? word->text : NULL;
        gr_free(word->key);
    }
    tally->count = kept;
}

// More single letters than the alphabet has are meant to differ in case.
static bool is_alphabet(const gr_tally *tally) {
    for (int64_t i = 0; i < tally->count; i++)
        if (tally->words[i].text[1])
            return false;
    return tally->count > LETTERS;
}

static char *key_for(const char *text, gr_sameness sameness) {
    if (sameness == GR_SAME_TRUTH && gr_truth_of(text) >= 0)
        return gr_copy_string(gr_truth_of(text) ? "1" : "0");
    return gr_copy_string(sameness == GR_SAME_SPELLING ? text : gr_key_of(text).text);
}

bool gr_tally_words(gr_tally *tally, const gr_sheet *self, int64_t source, const int64_t *rows,
                    int64_t count, gr_sameness sameness) {
    *tally = (gr_tally){.words = gr_alloc((size_t)count, sizeof *tally->words)};
    if (!tally->words)
        return gr_no_memory(self->error);
    for (int64_t i = 0; i < count; i++) {
        int64_t row = rows ? rows[i] : i;
        const char *cell = self->csv.rows[row].cells[source];
        if (sameness == GR_SAME_SPELLING ? *cell != '\0' : !gr_is_gap(cell))
            tally->words[tally->count++] = (gr_word){.text = cell, .count = 1, .row = row};
    }
    tally->filled = tally->count;
    merge(tally, false);
    sameness = is_alphabet(tally) ? GR_SAME_SPELLING : sameness;
    for (gr_word *word = tally->words; word < tally->words + tally->count; word++)
        if (!(word->key = key_for(word->text, sameness)))
            return gr_no_memory(self->error);
    merge(tally, true);
    return true;
}

void gr_tally_free(gr_tally *tally) {
    for (int64_t i = 0; i < tally->count; i++)
        gr_free(tally->words[i].key);
    gr_free(tally->words);
}
