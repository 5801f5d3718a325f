// Seeded random numbers on the host, the same on every machine.
#pragma once

#include <stddef.h>
#include <stdint.h>

// `gr_random random = {seed};` starts a stream.
typedef struct gr_random {
    uint64_t state;
} gr_random;

uint64_t gr_random_next(gr_random *random);
uint64_t gr_random_below(gr_random *random, uint64_t limit);          // in [0, limit)
double gr_random_uniform(gr_random *random, double low, double high); // in [low, high)
double gr_random_normal(gr_random *random);                           // mean 0, variance 1
void gr_random_fill(gr_random *random, float *values, size_t count, double low, double high);
void gr_random_shuffle(gr_random *random, int64_t *items, size_t count);
