// All that a tokenizer does around its vocabulary. It is built from a *description*: tokenizer.json
// without the tokens and the merges. Files of other kinds are given one by families.h.
#pragma once

#include "pretrained/tokenizer/steps.h"

#include <jansson.h>

enum { GR_MOST_TEXT_STEPS = 32 }; // in each list

typedef struct gr_text_steps {
    gr_text_step items[GR_MOST_TEXT_STEPS];
    size_t count;
} gr_text_steps;

// How a token's spelling stands for bytes.
typedef enum gr_spelling {
    GR_SPELT_AS_TEXT,
    GR_SPELT_IN_LETTERS,   // one for each byte
    GR_SPELT_WITH_FALLBACK // as text, except that "<0x0A>" is that byte
} gr_spelling;

// Its texts and lists lie in the description, which must outlive it.
typedef struct gr_pipeline {
    // Before the merges
    gr_text_steps normalizer, pre_tokenizer;
    bool ignore_merges;  // a word that is a token is taken whole
    bool byte_fallback;  // a character that is no token becomes tokens of bytes,
    const char *unknown; // or else this one, unless it is empty,
    bool fuse_unknown;   // and only one for a run of them

    // After them: lists of the ids around a text, or NULL
    json_t *before, *after;

    // Decoding, in this order
    gr_text_steps decoder;
    gr_spelling spelling;
    bool is_fused;        // the tokens have become one text
    bool joins_by_spaces; // for lack of any decoder
    const char *stripped; // a character that is dropped from the text's start,
    int64_t strip_count;  // up to so many times
} gr_pipeline;

// Fills in a zeroed pipeline, which must be freed even after a failure.
bool gr_pipeline_build(gr_pipeline *self, const json_t *description, gr_error *error);
void gr_pipeline_free(gr_pipeline *self);

// Whether both cut and decode text alike. What they put around it, and `unknown`, may differ.
bool gr_pipeline_equal(const gr_pipeline *a, const gr_pipeline *b);
