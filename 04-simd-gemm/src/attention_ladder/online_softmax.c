// Online softmax: a query meets its keys one by one, and keeps no score. When a larger score turns
// up, what has been summed so far is rescaled.
#include "attention_ladder/ladder.h"

#include <math.h>
#include <string.h>

// `sums` is the query's row of the output, and starts as zeros.
static void attend_query(gr_one_head *head, int64_t query, float *sums) {
    float largest = -INFINITY, total = 0;
    for (int64_t key = 0; key <= query; key++) {
        float score = gr_key_score(head, query, key);
        float raised = fmaxf(largest, score);
        float shrink = expf(largest - raised), weight = expf(score - raised);
        total = total * shrink + weight;
        for (int64_t d = 0; d < head->size; d++)
            sums[d] = sums[d] * shrink + weight * head->values[key * head->size + d];
        largest = raised;
    }
    for (int64_t d = 0; d < head->size; d++)
        sums[d] /= total;
}

bool gr_attend_online(gr_one_head *head) {
    memset(head->output, 0, (size_t)(head->length * head->size) * sizeof(float));
    for (int64_t query = 0; query < head->length; query++)
        attend_query(head, query, head->output + query * head->size);
    return true;
}
