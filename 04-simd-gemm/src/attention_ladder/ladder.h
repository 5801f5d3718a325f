// The attention ladder. Below the top, a rung computes causal attention for one head, and threads
// take whole heads.
#pragma once

#include "harness/stage.h"

typedef struct gr_one_head {
    int64_t length, size;
    float scale;
    const float *queries, *keys, *values; // length × size
    float *output;                        // the same
    int64_t scores;                       // how many the two functions below have computed
} gr_one_head;

// Each returns false if memory is short.
typedef bool gr_head_rung(gr_one_head *head);
gr_head_rung gr_attend_composed, gr_attend_online, gr_attend_tiled;

gr_job *gr_start_tuned_attention(const gr_attention_problem *problem, gr_error *error);

// The stage's two entries.
bool gr_cpu_attention_rung(const char *device, int index, gr_rung_info *info);
gr_job *gr_cpu_start_attention(const char *device, int rung, const gr_attention_problem *problem,
                               gr_error *error);

// ---- head.c

// scale · query · key
float gr_key_score(gr_one_head *head, int64_t query, int64_t key);

// Some queries, some keys, and a dense array with a row for each query and a column for each key.
typedef struct gr_score_block {
    int64_t first_query, queries;
    int64_t first_key, keys;
    float *elements;
} gr_score_block;

// Fills the block with scores, by a matrix product. A key that comes after its query gets −∞.
bool gr_compute_scores(gr_one_head *head, gr_score_block block);

// Adds the product of the block and its keys' values to its queries' rows of the output.
bool gr_add_weighted_values(const gr_one_head *head, gr_score_block block);
