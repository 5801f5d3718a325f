// Decoding weights in registers, by the table of backend/weight_blocks.h. A "line" is a run of
// whole blocks, such as a row of a table, and is aligned to two bytes.
#pragma once

#include "backend/weight_blocks.h"
#include "element.cuh"

// The numbers of gr_weight_format, whose header needs a C library. NVRTC has none.
#define NUMBER(NAME, ...) WEIGHTS_##NAME,
enum { WEIGHTS_PLAIN, WEIGHTS_F16, WEIGHTS_BF16, GR_WEIGHT_BLOCKS(NUMBER) };
#undef NUMBER

// Each decoder has `four`, which gives elements k to k + 3 of a line, and zero from `length` on.
// k is a multiple of four, and less than `length`.

template <gr_dtype DTYPE> struct half_decoder {
    __device__ static float widen(uint16_t bits) {
        return DTYPE == GR_F16 ? f16_to_f32(bits) : bf16_to_f32(bits);
    }

    __device__ static float4 four(const uint8_t *line, unsigned k, unsigned length) {
        const uint16_t *first = (const uint16_t *)line + k;
        if (((uint64_t)line % 8 | length % 4) == 0) {
            uint2 pairs = __ldg((const uint2 *)first);
            return {widen(pairs.x), widen(pairs.x >> 16), widen(pairs.y), widen(pairs.y >> 16)};
        }
        auto at = [&](unsigned i) { return k + i < length ? widen(__ldg(first + i)) : 0; };
        return {at(0), at(1), at(2), at(3)};
    }
};

// A load must be aligned to its size, and a block of 18 bytes is not aligned to four.
__device__ inline uint32_t word_at(const uint8_t *place) {
    return __ldg((const uint16_t *)place) | (uint32_t)__ldg((const uint16_t *)place + 1) << 16;
}

// Converting an integer to a float is slow on a GPU. But from 2²³ on floats are one apart, so the
// bits of 2²³ with a code as their lowest byte are the float 2²³ + code.
__device__ inline float code_less_zero(uint32_t codes, int i, int zero) {
    return __uint_as_float(__byte_perm(codes, 0x4B000000, 0x7440 + i)) - (8388608 + zero);
}

#define BYTE_AT(offset) ((uint32_t)__ldg(block + (offset)))
#define HALF_AT(offset) f16_to_f32(__ldg((const uint16_t *)(block + (offset))))
#define WORD_AT(offset) word_at(block + (offset))
#define DECODER(NAME, name, elements, bytes, zero, scale, minimum, codes)                    \
    struct name##_decoder {                                                                  \
        __device__ static float4 four(const uint8_t *line, unsigned k, unsigned) {           \
            const uint8_t *block = line + k / elements * bytes;                              \
            unsigned e = k % elements, word = codes;                                         \
            float factor = scale, least = minimum;                                           \
            auto at = [&](int i) { return factor * code_less_zero(word, i, zero) - least; }; \
            return {at(0), at(1), at(2), at(3)};                                             \
        }                                                                                    \
    };
GR_WEIGHT_BLOCKS(DECODER)
#undef DECODER

// Calls `use` with the decoder of a format that is not plain. All threads take the same branch, so
// one kernel serves every format, at the cost of one jump for all that `use` decodes.
template <typename Use> __device__ void with_decoder(int format, Use use) {
    switch (format) {
    case WEIGHTS_F16:
        return use(half_decoder<GR_F16>{});
#define CASE(NAME, name, ...) \
    case WEIGHTS_##NAME:      \
        return use(name##_decoder{});
        GR_WEIGHT_BLOCKS(CASE)
#undef CASE
    default:
        return use(half_decoder<GR_BF16>{});
    }
}
