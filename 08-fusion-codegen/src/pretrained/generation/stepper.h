// Takes a model through rows of tokens, and owns the cache and the replay that this needs.
#pragma once

#include "pretrained/model.h"

#include <gradus/fusion.h>

// A prompt goes through in chunks of so many tokens, over all its rows. Memory for activations
// grows with this number, and the cost of reading the weights is shared among as many.
enum { GR_CHUNK_TOKENS = 256 };

// Starts zeroed but for the first two members. Failures go to the model's context.
typedef struct gr_stepper {
    const gr_language_model *model;
    size_t rows;
    float *logits; // [rows, vocabulary]: for each row, those after its last token
    gr_cache *cache;
    gr_replay *replay;         // NULL, or the step that makes `output` of `input`
    gr_tensor *input, *output; // [rows, 1] and [rows, vocabulary]
    bool cannot_replay;
} gr_stepper;

void gr_stepper_free(gr_stepper *self);

// Makes room for `needed` positions in each row. If that takes new memory, it takes some for the
// `expected` ones that may follow too.
bool gr_stepper_reserve(gr_stepper *self, int64_t needed, int64_t expected);

// Adds counts[r] of the tokens [rows, time] to row r. Rows that get none keep their logits.
bool gr_stepper_read(gr_stepper *self, const int32_t *tokens, const int64_t *counts, int64_t time);

// Adds one token to each row. About `steps` such calls are to come.
bool gr_stepper_step(gr_stepper *self, const int32_t *tokens, int64_t steps);
