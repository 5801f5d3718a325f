// What generated C stands on. Compile it with -O2 -fopenmp-simd -ffp-contract=off -fno-math-errno
// -fno-trapping-math -fwrapv. A kernel works on a tile: rows `top` to `bottom`, columns `left` to
// `right`.
#include "cpu/vector_half.h"
#include "tensor/map_ops.h"

typedef int64_t array; // an address
#define word(i) w[i]
#define quotient(a, b) ((a) / (b))

enum { STRIP = 128 }; // columns between two requests for memory

#define ELEMENTS(name, Stored, Value, widen, narrow)                                  \
    GR_LANE Value load_##name(array a, int64_t i) {                                   \
        return widen(((const Stored *)a)[i]);                                         \
    }                                                                                 \
    GR_LANE void store_##name(array a, int64_t i, Value x) {                          \
        ((Stored *)a)[i] = (Stored)narrow(x);                                         \
    }                                                                                 \
    GR_LANE Value as_##name(Value x) {                                                \
        return widen((Stored)narrow(x));                                              \
    }                                                                                 \
    GR_LANE void fetch_##name(array a, int64_t i, int64_t count) {                    \
        for (int64_t at = 0; count == STRIP && at < STRIP; at += 64 / sizeof(Stored)) \
            __builtin_prefetch((const Stored *)a + i + at);                           \
    }

ELEMENTS(f32, float, float, , )
ELEMENTS(f16, uint16_t, float, gr_vector_from_f16, gr_vector_to_f16)
ELEMENTS(bf16, uint16_t, float, gr_vector_from_bf16, gr_vector_to_bf16)
ELEMENTS(i64, int64_t, int64_t, , )
ELEMENTS(i32, int32_t, int64_t, , )
ELEMENTS(u8, uint8_t, int64_t, , )

#define real_of_bits(bits) gr_lane_float((uint32_t)(bits))
#define to_real(x) ((float)(x))
#define short_to_real(x) ((float)(int32_t)(x)) // which AVX2 has an instruction for

GR_LANE int64_t to_integer(float x) {
    return x != x ? 0 : x >= 0x1p63F ? INT64_MAX : x <= -0x1p63F ? INT64_MIN : (int64_t)x;
}

#define gr_sqrt __builtin_sqrtf
#define gr_exp gr_vector_exp
#define gr_log gr_vector_log
#define gr_tanh gr_vector_tanh
#define gr_erf gr_vector_erf
#define gr_cos __builtin_cosf

// A row is folded in 32 lanes, which keeps the adder busy, and in blocks, which keeps the error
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
#pragma omp simd reduction(max : largest)
    for (int64_t j = 0; j < count; j++) {
        int32_t bits = (int32_t)gr_lane_bits(terms[j]);
        int32_t key = (int32_t)gr_lane_choose_bits(terms[j] != terms[j], INT32_MAX,
                                                   (uint32_t)(bits ^ (bits >> 31 & INT32_MAX)));
        largest = key > largest ? key : largest;
    }
    return real_of_bits(largest ^ (largest >> 31 & INT32_MAX));
}
