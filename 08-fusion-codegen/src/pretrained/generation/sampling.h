// From a model's logits to the next token.
#pragma once

#include <gradus/generate.h>

// A token that may still be chosen.
typedef struct gr_candidate {
    int32_t id;
    float logit, weight;
} gr_candidate;

// In both calls, `room` has a place for each of the `count` logits.

// Weakens or bans tokens for the sake of what has gone before: `length` ids, of which the first
// `prompt_length` are the prompt. A banned token's logit is −∞.
void gr_penalize(float *logits, int32_t count, const gr_generation_config *config,
                 const int32_t *ids, size_t length, size_t prompt_length, gr_candidate *room);

// Chooses by do_sample, temperature, top_k, top_p and min_p. `chance` is from [0, 1). Tokens with
// equal logits are kept or dropped together. Returns −1 if a logit is NaN or +∞, or all are −∞.
int32_t gr_sample(const float *logits, int32_t count, const gr_generation_config *config,
                  double chance, gr_candidate *room);
