// Online softmax a tile at a time, which is FlashAttention. The products are matrix products again,
// and the scores never leave the cache.
#include "attention_ladder/ladder.h"

#include "threads.h"

#include <math.h>
#include <string.h>

enum { TILE = 96 };

// One query's online softmax. Its sums are its row of the output.
typedef struct running {
    float largest, total;
} running;

// Turns a query's row of a tile into weights, and rescales its sums so that those can be added.
static void advance(running *state, float *row, int64_t keys, float *sums, int64_t size) {
    float raised = state->largest;
    for (int64_t j = 0; j < keys; j++)
        raised = row[j] > raised ? row[j] : raised;
    float shrink = expf(state->largest - raised), total = state->total * shrink;
    for (int64_t j = 0; j < keys; j++) {
        row[j] = expf(row[j] - raised);
        total += row[j];
    }
    for (int64_t d = 0; d < size; d++)
        sums[d] *= shrink;
    *state = (running){raised, total};
}

// Takes `count` queries, from number `first` on, past all the keys that they see.
static bool visit_keys(gr_one_head *head, int64_t first, int64_t count, running *states) {
    float elements[TILE * TILE];
    int64_t seen = first + count;
    for (int64_t key = 0; key < seen; key += TILE) {
        gr_score_block tile = {first, count, key, gr_smaller(TILE, seen - key), elements};
        if (!gr_compute_scores(head, tile))
            return false;
        for (int64_t i = 0; i < count; i++)
            advance(&states[i], elements + i * tile.keys, tile.keys,
                    head->output + (first + i) * head->size, head->size);
        if (!gr_add_weighted_values(head, tile))
            return false;
    }
    return true;
}

bool gr_attend_tiled(gr_one_head *head) {
    memset(head->output, 0, (size_t)(head->length * head->size) * sizeof(float));
    for (int64_t first = 0; first < head->length; first += TILE) {
        int64_t count = gr_smaller(TILE, head->length - first);
        running states[TILE];
        for (int64_t i = 0; i < count; i++)
            states[i] = (running){-INFINITY, 0};
        if (!visit_keys(head, first, count, states))
            return false;
        for (int64_t i = 0; i < count; i++)
            for (int64_t d = 0; d < head->size; d++)
                head->output[(first + i) * head->size + d] /= states[i].total;
    }
    return true;
}
