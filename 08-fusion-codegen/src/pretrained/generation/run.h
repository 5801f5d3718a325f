// One run of generation, from its prompts to its completions.
#pragma once

#include "base/random.h"
#include "base/string_buffer.h"
#include "pretrained/generation/stepper.h"
#include "pretrained/tokenizer/tokenizer.h"

#include <gradus/generate.h>

typedef struct gr_row {
    gr_id_list ids; // the prompt's, and then the new ones
    gr_random random;
    size_t first;  // of the ids that are in the cache
    int64_t limit; // of new ids
    gr_decode_stream *stream;
    gr_string_buffer text;
    size_t shown; // of its bytes
} gr_row;

typedef struct gr_run {
    gr_owned owned; // for whoever keeps it
    size_t count;
    gr_completion *completions;
    gr_row rows[];
} gr_run;

// Rows with no ids yet. NULL after a failure.
gr_run *gr_run_create(gr_context *context, size_t count);
void gr_run_destroy(gr_run *run);

// A reply in a chat is longer by default than a plain text, and ends when the context is full.
typedef enum gr_run_kind { GR_RUN_TEXT, GR_RUN_REPLY } gr_run_kind;

// Continues each row's ids, and fills in the completions. Every row of the stepper's cache holds
// equally many of that row's first ids, and not all of them; usually it is empty.
bool gr_run_generate(gr_run *run, gr_run_kind kind, gr_stepper *stepper,
                     const gr_generation_config *config);
