// Each old sample is paired with each new one. Only the pairs whose references agree best are used,
// since those two met the same machine. The test is Mann and Whitney's, on those pairs.
#include "harness/report/statistics.h"

#include <math.h>
#include <stdlib.h>

enum { FEWEST_SAMPLES = 4, MOST_SAMPLES = 64 };
static const double least_kept = 7.5; // samples' worth of pairs
// Standard deviations: one chance in 4,000, since a run makes over a hundred of these tests.
static const double sure = 3.5;
// The cores' distance takes a few values that lie far apart, so less of its difference counts.
static const double weight_of_sharing = 0.2;

typedef struct pair {
    double unlikeness, ratio;
} pair;

static double ratio_of(double now, double then) {
    return now > 0 && then > 0 ? now / then : 1;
}

static pair pair_up(const gr_sample *then, const gr_sample *now) {
    double drift = ratio_of(now->reference, then->reference);
    return (pair){fabs(log(drift)) +
                      weight_of_sharing * fabs(log(ratio_of(now->sharing, then->sharing))),
                  now->seconds / then->seconds / drift};
}

static int by_unlikeness(const void *a, const void *b) {
    double x = ((const pair *)a)->unlikeness, y = ((const pair *)b)->unlikeness;
    return (x > y) - (x < y);
}

static int by_ratio(const void *a, const void *b) {
    double x = ((const pair *)a)->ratio, y = ((const pair *)b)->ratio;
    return (x > y) - (x < y);
}

gr_shift gr_compare_samples(const gr_record *then, const gr_record *now, double threshold) {
    size_t n = then->count < MOST_SAMPLES ? then->count : MOST_SAMPLES;
    size_t m = now->count < MOST_SAMPLES ? now->count : MOST_SAMPLES;
    if (n < FEWEST_SAMPLES || m < FEWEST_SAMPLES)
        return (gr_shift){0};
    pair pairs[MOST_SAMPLES * MOST_SAMPLES];
    for (size_t i = 0; i < n * m; i++)
        pairs[i] =
            pair_up(&then->samples[i / m * then->count / n], &now->samples[i % m * now->count / m]);
    qsort(pairs, n * m, sizeof *pairs, by_unlikeness);
    // A quarter of the pairs, but never those of only a few samples, which may all have been lucky.
    size_t count =
        (size_t)((double)(n * m) * fmin(fmax(0.25, least_kept / fmin((double)n, (double)m)), 1));
    while (count < n * m && pairs[count].unlikeness == pairs[count - 1].unlikeness)
        count++;
    qsort(pairs, count, sizeof *pairs, by_ratio);

    // With no change, half of the pairs would fall on each side, give or take this share.
    double spread = sqrt((double)(n + m + 1) / (double)(12 * n * m));
    double above = 0, below = 0, margin = 1 + threshold / 2;
    for (size_t i = 0; i < count; i++) {
        above += pairs[i].ratio > margin;
        below += pairs[i].ratio < 1 / margin;
    }
    double needed = fmin(0.5 + sure * spread, 1) * (double)count, median = pairs[count / 2].ratio;
    return (gr_shift){true, median - 1, median > 1 + threshold && above >= needed,
                      median < 1 / (1 + threshold) && below >= needed};
}
