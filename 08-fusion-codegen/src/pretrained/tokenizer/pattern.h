// The regular expressions of tokenizer.json, and a bound on the work that a file can ask for.
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

// What the patterns and steps may still spend on one text. It is proportional to the text's length,
// so that no file makes encoding slower than linear.
typedef struct gr_text_budget {
    int64_t moves; // of a pattern: items tried, and bytes passed over
    int64_t bytes; // written by the steps
    gr_error *error;
} gr_text_budget;

enum { GR_MOVES_PER_BYTE = 256, GR_GROWTH = 64, GR_LONGEST_PATTERN = 4096 };

static inline gr_text_budget gr_text_budget_for(size_t length, gr_error *error) {
    int64_t padded = (int64_t)length + 64;
    return (gr_text_budget){GR_MOVES_PER_BYTE * padded, GR_GROWTH * padded, error};
}

typedef struct gr_pattern gr_pattern;

// `source` is in Oniguruma's syntax, which the tokenizers library uses, unless it `is_literal`.
gr_pattern *gr_pattern_compile(const char *source, bool is_literal, gr_error *error);
void gr_pattern_free(gr_pattern *pattern);
bool gr_pattern_equal(const gr_pattern *a, const gr_pattern *b); // either may be NULL

// The matches in a text of valid UTF-8, from left to right. Set the first three, and zero the rest.
typedef struct gr_search {
    gr_pattern *pattern;
    const char *text;
    size_t length;
    size_t start, end; // of the latest match
    bool has_matched;
} gr_search;

// False after the last match, and after a failure, which goes to the budget's error.
bool gr_search_next(gr_search *search, gr_text_budget *budget);
