// A block's dot product in AVX2, where 32 bytes are one vector. Two rungs share these steps.
#pragma once

#include "quantized_ladder/ladder.h"

#include <immintrin.h>

typedef struct unpacked_block {
    __m256i codes; // a byte for each weight, in order
    __m256 scale;  // in each lane
} unpacked_block;

static inline unpacked_block unpack_block(const gr_q4_block *block) {
    __m128i pairs = _mm_loadu_si128((const void *)block->pairs);
    __m256i both = _mm256_set_m128i(_mm_srli_epi16(pairs, 4), pairs);
    return (unpacked_block){_mm256_and_si256(both, _mm256_set1_epi8(15)),
                            _mm256_cvtph_ps(_mm_set1_epi16((int16_t)block->scale))};
}

// Adds the product of two blocks to eight partial sums.
static inline __m256 add_block(__m256 sums, unpacked_block weights, const gr_q8_block *x) {
    __m256i values = _mm256_loadu_si256((const void *)x->values);
    __m256i twos = _mm256_maddubs_epi16(weights.codes, values);
    __m256i fours = _mm256_madd_epi16(twos, _mm256_set1_epi16(1));
    fours = _mm256_sub_epi32(fours, _mm256_set1_epi32(x->sum)); // in 8 lanes, so 8 times in all
    return _mm256_fmadd_ps(_mm256_cvtepi32_ps(fours), weights.scale * x->scale, sums);
}

static inline float add_lanes(__m256 sums) {
    __m128 four = _mm256_castps256_ps128(sums) + _mm256_extractf128_ps(sums, 1);
    return (four[0] + four[2]) + (four[1] + four[3]);
}
