// The reductions of one row. Generated C and the interpreter share them, and so agree to the bit.
#pragma once

#include "cpu/vector_math.h"

// A row is reduced in 32 lanes, which keeps the adder busy, and in blocks, which keeps the error
// small.
typedef float eight __attribute__((vector_size(32), aligned(4), may_alias));

__attribute__((unused, noinline)) static float row_sum(const float *terms, int64_t count) {
    float total = 0;
    int64_t j = 0;
    while (j + 32 <= count) {
        eight a = {0}, b = {0}, c = {0}, d = {0};
        for (int64_t end = j + 2048; j < end && j + 32 <= count; j += 32) {
            const eight *next = (const eight *)(terms + j);
            a += next[0], b += next[1], c += next[2], d += next[3];
        }
        a = (a + b) + (c + d);
        total += ((a[0] + a[4]) + (a[1] + a[5])) + ((a[2] + a[6]) + (a[3] + a[7]));
    }
    float rest = 0;
    for (; j < count; j++)
        rest += terms[j];
    return total + rest;
}

// With the low bits of negative numbers flipped, floats are in the order of integers. NaN is above
// all.
__attribute__((unused, noinline)) static float row_largest(const float *terms, int64_t count) {
    int32_t largest = INT32_MIN;
#ifdef GENERATED
#pragma omp simd reduction(max : largest)
#endif
    for (int64_t j = 0; j < count; j++) {
        int32_t bits = (int32_t)gr_lane_bits(terms[j]);
        int32_t key = (int32_t)gr_lane_choose_bits(terms[j] != terms[j], INT32_MAX,
                                                   (uint32_t)(bits ^ (bits >> 31 & INT32_MAX)));
        largest = key > largest ? key : largest;
    }
    return gr_lane_float((uint32_t)(largest ^ (largest >> 31 & INT32_MAX)));
}
