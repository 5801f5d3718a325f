// SplitMix64: a counter, scrambled.
#include "base/random.h"

#include <math.h>

uint64_t gr_random_next(gr_random *random) {
    uint64_t bits = random->state += 0x9E3779B97F4A7C15U;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBU;
    return bits ^ (bits >> 31);
}

uint64_t gr_random_below(gr_random *random, uint64_t limit) {
    return gr_random_next(random) % limit;
}

double gr_random_uniform(gr_random *random, double low, double high) {
    return low + (high - low) * 0x1p-53 * (double)(gr_random_next(random) >> 11);
}

double gr_random_normal(gr_random *random) {
    double radius = sqrt(-2 * log(1 - gr_random_uniform(random, 0, 1)));
    return radius * cos(gr_random_uniform(random, 0, 2 * M_PI));
}

void gr_random_fill(gr_random *random, float *values, size_t count, double low, double high) {
    for (size_t i = 0; i < count; i++)
        values[i] = (float)gr_random_uniform(random, low, high);
}

void gr_random_shuffle(gr_random *random, int64_t *items, size_t count) {
    for (size_t left = count; left > 1; left--) {
        size_t chosen = gr_random_below(random, left);
        int64_t item = items[chosen];
        items[chosen] = items[left - 1];
        items[left - 1] = item;
    }
}
