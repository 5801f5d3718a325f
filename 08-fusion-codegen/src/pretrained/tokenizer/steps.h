// The few steps of which every normalizer and pre-tokenizer is made. One cuts a piece of text into
// smaller ones, and the others rewrite it.
#pragma once

#include "base/string_buffer.h"
#include "pretrained/tokenizer/pattern.h"

typedef enum gr_text_step_kind {
    GR_TEXT_NORMAL_FORM,
    GR_TEXT_LOWER_CASE,
    GR_TEXT_REPLACE,     // each match by `text`
    GR_TEXT_PREFIX,      // `text` goes in front
    GR_TEXT_SPELL_BYTES, // each byte as its letter
    GR_TEXT_SPLIT,
} gr_text_step_kind;

// What becomes of the matches when a piece is split.
typedef enum gr_split_behavior {
    GR_SPLIT_ISOLATED,
    GR_SPLIT_REMOVED,
    GR_SPLIT_CONTIGUOUS,
    GR_SPLIT_MERGED_WITH_PREVIOUS,
    GR_SPLIT_MERGED_WITH_NEXT,
} gr_split_behavior;

typedef struct gr_text_step {
    gr_text_step_kind kind;
    gr_pattern *pattern;
    const char *text;
    int form;
    gr_split_behavior behavior;
    bool invert;         // what lies between the matches counts as the matches
    bool unless_present; // a prefix is not doubled
    bool only_first;     // the step passes over all pieces but a text's first
} gr_text_step;

typedef struct gr_text_piece {
    const char *text;
    size_t length;
    bool is_first; // it starts where the whole text does
} gr_text_piece;

static inline gr_text_piece gr_text_part(gr_text_piece piece, size_t start, size_t end) {
    return (gr_text_piece){piece.text + start, end - start, piece.is_first && start == 0};
}

// Runs `count` steps that do not split. The result may lie in `rooms`, which has one for each step.
bool gr_text_rewrite(const gr_text_step *steps, size_t count, gr_text_piece *piece,
                     gr_string_buffer *rooms, gr_text_budget *budget);

// Gives each part to `take`, from left to right, for as long as that returns true.
bool gr_text_split(const gr_text_step *step, gr_text_piece piece, gr_text_budget *budget,
                   bool (*take)(void *state, gr_text_piece part), void *state);

bool gr_text_step_equal(const gr_text_step *a, const gr_text_step *b);
