// From the logits to the next token.
#include "pretrained/model.h"

#include <math.h>

// The k-th largest, by halving the range that it is in. That needs no second array and no sort.
static float threshold(const float *logits, int32_t count, int64_t k, float low, float high) {
    for (;;) {
        float middle = low / 2 + high / 2;
        if (!(middle > low && middle < high))
            middle = high;
        int64_t above = 0;
        for (int32_t i = 0; i < count; i++)
            above += logits[i] >= middle;
        if (above == k || middle == high)
            return above >= k ? middle : low;
        *(above > k ? &low : &high) = middle;
    }
}

int32_t gr_sample(float *logits, int32_t count, double temperature, int64_t top_k, double chance) {
    int32_t best = 0;
    float least = logits[0];
    for (int32_t i = 0; i < count; i++) {
        if (!isfinite(logits[i]))
            return -1;
        best = logits[i] > logits[best] ? i : best;
        least = logits[i] < least ? logits[i] : least;
    }
    if (temperature == 0 || top_k == 1)
        return best;

    float largest = logits[best];
    if (top_k > 0 && top_k < count)
        least = threshold(logits, count, top_k, least, largest);
    double total = 0;
    for (int32_t i = 0; i < count; i++)
        total += logits[i] =
            logits[i] < least ? 0 : (float)exp((logits[i] - largest) / temperature);
    double left = chance * total;
    for (int32_t i = 0; i < count; i++)
        if ((left -= logits[i]) < 0)
            return i;
    return best;
}
