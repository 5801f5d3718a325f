// Chooses the next token. A vocabulary may have 150,000 and a whole token a few milliseconds, so
// nothing here sorts.
#include "pretrained/generation/sampling.h"

#include <math.h>
#include <string.h>

// ---- What has gone before

// The old logits are put aside first, so that a token is weakened once however often it occurred.
static void weaken_repeats(float *logits, float penalty, const int32_t *ids, size_t length,
                           gr_candidate *aside) {
    for (size_t i = 0; i < length; i++)
        aside[ids[i]].logit = logits[ids[i]];
    for (size_t i = 0; i < length; i++) {
        float logit = aside[ids[i]].logit;
        logits[ids[i]] = logit < 0 ? logit * penalty : logit / penalty;
    }
}

// Wherever the last `size` − 1 tokens have occurred before, the token that followed them is banned.
static void ban_repeated_runs(float *logits, size_t size, const int32_t *ids, size_t length) {
    for (size_t start = 0; start + size <= length; start++)
        if (memcmp(ids + start, ids + length - (size - 1), (size - 1) * sizeof *ids) == 0)
            logits[ids[start + size - 1]] = -INFINITY;
}

void gr_penalize(float *logits, int32_t count, const gr_generation_config *config,
                 const int32_t *ids, size_t length, size_t prompt_length, gr_candidate *room) {
    if (config->repetition_penalty != 1)
        weaken_repeats(logits, (float)config->repetition_penalty, ids, length, room);
    if (config->no_repeat_ngram_size > 0)
        ban_repeated_runs(logits, (size_t)config->no_repeat_ngram_size, ids, length);
    if ((int64_t)length < config->min_length ||
        (int64_t)(length - prompt_length) < config->min_new_tokens)
        for (size_t i = 0; i < config->eos_count; i++)
            if (config->eos_token_ids[i] < count)
                logits[config->eos_token_ids[i]] = -INFINITY;
}

// ---- Finding the likeliest

enum { LANES = 256, DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

typedef struct survey {
    float largest; // NaN if a logit is NaN or +∞
    float floor;   // at least LANES logits reach this, or it is −∞
} survey;

// Deals the logits out to lanes, and finds each lane's largest. That loop compiles to SIMD.
static survey survey_logits(const float *logits, int32_t count) {
    float tops[LANES];
    for (int lane = 0; lane < LANES; lane++)
        tops[lane] = -INFINITY;
    int faulty = 0;
    for (int32_t first = 0; first < count; first += LANES)
        for (int lane = 0, lanes = count - first < LANES ? count - first : LANES; lane < lanes;
             lane++) {
            float logit = logits[first + lane];
            tops[lane] = logit > tops[lane] ? logit : tops[lane];
            faulty |= !(logit < INFINITY);
        }
    survey found = {-INFINITY, INFINITY};
    for (int lane = 0; lane < LANES; lane++)
        found = (survey){fmaxf(found.largest, tops[lane]), fminf(found.floor, tops[lane])};
    return faulty ? (survey){NAN, NAN} : found;
}

// The tokens whose logits reach `floor`, in the order of their ids, each with a weight of 1.
static size_t gather(const float *logits, int32_t count, float floor, gr_candidate *candidates) {
    size_t found = 0;
    for (int32_t id = 0; id < count; id++)
        if (logits[id] >= floor)
            candidates[found++] = (gr_candidate){id, logits[id], 1};
    return found;
}

// An integer that is ordered as the floats are. Adding 0 makes −0 equal to +0.
static uint32_t key_of(float logit) {
    uint32_t bits;
    memcpy(&bits, &(float){logit + 0.0F}, sizeof bits);
    return bits >> 31 ? ~bits : bits | 1U << 31;
}

// The largest key for which the candidates that reach it weigh at least `wanted`. This is radix
// selection: each pass weighs the candidates by one more digit of the key, and so settles it.
static uint32_t threshold(const gr_candidate *candidates, size_t count, double wanted) {
    uint32_t known = 0, mask = 0;
    for (int shift = 32 - DIGIT_BITS; shift >= 0; shift -= DIGIT_BITS) {
        double weights[DIGITS] = {0};
        for (size_t i = 0; i < count; i++) {
            uint32_t key = key_of(candidates[i].logit);
            if ((key & mask) == known)
                weights[key >> shift & (DIGITS - 1)] += candidates[i].weight;
        }
        uint32_t digit = DIGITS - 1;
        for (; digit > 0 && (weights[digit] == 0 || weights[digit] < wanted); digit--)
            wanted -= weights[digit];
        known |= digit << shift;
        mask |= (uint32_t)(DIGITS - 1) << shift;
    }
    return known;
}

// Keeps the fewest of the likeliest that weigh `wanted` together, and returns their number.
static size_t keep_likeliest(gr_candidate *candidates, size_t count, double wanted) {
    uint32_t least = threshold(candidates, count, wanted);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (key_of(candidates[i].logit) >= least)
            candidates[kept++] = candidates[i];
    return kept;
}

// ---- The draw

static double total_weight(const gr_candidate *candidates, size_t count) {
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += candidates[i].weight;
    return total;
}

static size_t drop_lighter(gr_candidate *candidates, size_t count, double least) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (candidates[i].weight >= least)
            candidates[kept++] = candidates[i];
    return kept;
}

// Most tokens are so light that all of them together weigh less than what top-p leaves out.
// Dropping those first shortens the selection.
static size_t keep_nucleus(gr_candidate *candidates, size_t count, double top_p) {
    double total = total_weight(candidates, count);
    count = drop_lighter(candidates, count, (1 - top_p) * total / (double)count);
    return keep_likeliest(candidates, count, top_p * total);
}

// Chooses among candidates of which the likeliest has the logit `largest`.
static int32_t draw(gr_candidate *candidates, size_t count, float largest,
                    const gr_generation_config *config, double chance) {
    for (size_t i = 0; i < count; i++)
        candidates[i].weight = expf((float)((candidates[i].logit - largest) / config->temperature));
    if (config->top_p < 1)
        count = keep_nucleus(candidates, count, config->top_p);
    if (config->min_p > 0) // the largest weight is 1
        count = drop_lighter(candidates, count, config->min_p);
    double passed = 0, goal = chance * total_weight(candidates, count);
    size_t chosen = 0;
    while (chosen + 1 < count && (passed += candidates[chosen].weight) <= goal)
        chosen++;
    return candidates[chosen].id;
}

int32_t gr_sample(const float *logits, int32_t count, const gr_generation_config *config,
                  double chance, gr_candidate *room) {
    survey found = survey_logits(logits, count);
    if (!isfinite(found.largest))
        return -1;
    int64_t top_k = config->top_k;
    if (!config->do_sample || config->temperature == 0 || top_k == 1) {
        gather(logits, count, found.largest, room);
        return room->id;
    }
    size_t kept =
        gather(logits, count, top_k > 0 && top_k <= LANES ? found.floor : -INFINITY, room);
    if (top_k > 0 && top_k < count)
        kept = keep_likeliest(room, kept, (double)top_k);
    return draw(room, kept, found.largest, config, chance);
}
