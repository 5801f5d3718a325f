// What generated C stands on. Compile it with -O2 -fopenmp-simd -ffp-contract=off -fno-math-errno
// -fno-trapping-math -fwrapv. A kernel works on a tile: rows `top` to `bottom`, columns `left` to
// `right`.
#define GENERATED
#include "backend/map_ops.h"
#include "cpu/vector_half.h"
#include "prelude/c_rows.h"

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

// A compiler works out the cosine of a constant by itself, and may round it unlike the C library.
extern float library_cos(float) __asm__("cosf") __attribute__((const));
#define gr_cos library_cos
