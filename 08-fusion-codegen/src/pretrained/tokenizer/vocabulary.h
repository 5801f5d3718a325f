// The tokens of byte-pair encoding, and the merges that make long ones of short ones.
#pragma once

#include "base/error.h"

#include <jansson.h>
#include <stdint.h>

enum {
    GR_LONGEST_TOKEN = 1023,  // in bytes, as it is spelt
    GR_MOST_TOKENS = 2000000, // and as many merges
    GR_BYTE_LETTERS = 0x144,  // a byte-level vocabulary spells with the characters below this
};

typedef struct gr_token {
    const char *spelling; // NULL if no token has this id
    int32_t added;        // its place among the added tokens, counted from 1, or 0
    bool is_merged;       // some merge makes it
} gr_token;

typedef struct gr_merge {
    int32_t left, right, joined;
    int32_t rank; // the lowest is merged first
} gr_merge;

// Starts zeroed.
typedef struct gr_vocabulary {
    json_t *ids;      // by spelling
    gr_token *tokens; // by id
    size_t size, token_capacity;
    gr_merge *merges; // in the order of their pairs, once it is finished
    size_t merge_count, merge_capacity;
    int32_t letter_ids[GR_BYTE_LETTERS]; // of single characters, as a short cut; or −1
    int32_t byte_ids[256];               // of "<0x00>" to "<0xFF>", or −1
} gr_vocabulary;

// Takes over an object of spellings and their ids. NULL means that memory was short.
bool gr_vocabulary_adopt(gr_vocabulary *self, json_t *ids, gr_error *error);
int32_t gr_vocabulary_find(const gr_vocabulary *self, const char *spelling, size_t length); // or −1

// Gives a free id to `spelling`, which must outlive the vocabulary.
bool gr_vocabulary_place(gr_vocabulary *self, const char *spelling, int64_t id, gr_error *error);

// Adds the next merge. With no `right`, `left` holds both tokens with a space between them.
bool gr_vocabulary_merge(gr_vocabulary *self, const char *left, const char *right, gr_error *error);

// SentencePiece stores no merges: any two tokens that spell a third merge into it. Adds those for
// each token whose rank is not negative.
bool gr_vocabulary_derive_merges(gr_vocabulary *self, const int32_t *ranks, gr_error *error);

// Follows the last merge, and comes before any is looked up.
void gr_vocabulary_finish(gr_vocabulary *self);
const gr_merge *gr_vocabulary_find_merge(const gr_vocabulary *self, int32_t left, int32_t right);

// A copy of the merges in the order of their ranks, for gr_free. NULL if memory is short.
gr_merge *gr_vocabulary_ranked(const gr_vocabulary *self);

void gr_vocabulary_free(gr_vocabulary *self);
