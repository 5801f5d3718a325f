// The formula as it is written: a product, a softmax and another product. Between them lies an
// array of length × length floats.
#include "attention_ladder/ladder.h"

#include "base/alloc.h"

#include <math.h>
#include <string.h>

static void softmax(float *row, int64_t count) {
    float largest = -INFINITY, total = 0;
    for (int64_t j = 0; j < count; j++)
        largest = row[j] > largest ? row[j] : largest;
    for (int64_t j = 0; j < count; j++) {
        row[j] = expf(row[j] - largest);
        total += row[j];
    }
    for (int64_t j = 0; j < count; j++)
        row[j] /= total;
}

bool gr_attend_composed(gr_one_head *head) {
    int64_t length = head->length;
    memset(head->output, 0, (size_t)(length * head->size) * sizeof(float));
    gr_score_block all = {.queries = length, .keys = length};
    all.elements = gr_alloc_aligned((size_t)(length * length), sizeof(float));
    bool ok = all.elements && gr_compute_scores(head, all);
    for (int64_t i = 0; ok && i < length; i++)
        softmax(all.elements + i * length, length);
    ok = ok && gr_add_weighted_values(head, all);
    gr_free(all.elements);
    return ok;
}
