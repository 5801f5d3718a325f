// The heart of byte-pair encoding: a word's first tokens become fewer and longer ones.
#pragma once

#include "pretrained/tokenizer/vocabulary.h"

// The memory that merging needs, which serves one word after another.
typedef struct gr_merger gr_merger;

gr_merger *gr_merger_create(const gr_vocabulary *vocabulary); // NULL if memory is short
void gr_merger_destroy(gr_merger *m);

// Merges the `*count` ids in their place, and says how many are left. False if memory is short.
bool gr_merge_word(gr_merger *m, int32_t *ids, size_t *count);
