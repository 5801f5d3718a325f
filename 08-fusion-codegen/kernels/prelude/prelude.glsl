// What generated GLSL stands on. A kernel has more arrays than a shader has descriptors, so it reaches
// them by address. With FUSED defined, the kernel is that function, in the hook of a GEMM.
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_spirv_intrinsics : require
#include "arrays.glsl"
#include "element.glsl"
#include "backend/functions.glsl"
#include "backend/map_ops.h"

spirv_execution_mode(capabilities = [4466], 4461, 32); // keeps NaN, infinities and signed zeros

#ifdef FUSED
#define EPILOGUE(value, item, row, column)                                                    \
    FUSED(value, p.transposed != 0 ? int64_t(item) * p.n + (column) : int64_t(item) * p.m + (row), \
          int64_t(p.transposed != 0 ? (row) : (column)))
#include "gemm/product.glsl"
#else
const uint THREADS = 128, RUNS_PER_BLOCK = 4 * THREADS;
layout(local_size_x = THREADS) in;

ARGUMENTS {
    int64_t words[512];
} p;
#endif

uint first_word = 0; // of this workgroup's launch arguments
#define word(i) p.words[first_word + i]
#define array int64_t

int64_t quotient(int64_t a, int64_t b) {
    return (a | b) >> 32 == 0 ? int64_t(uint(a) / uint(b)) : a / b;
}

// See passes/division.c. The high half of a product is that product shifted by 32.
uint times_reciprocal(uint n, int64_t reciprocal) {
    uint high, low;
    umulExtended(2 * n, uint(reciprocal), high, low);
    return high >> uint(reciprocal >> 32);
}

#define ELEMENTS(name, Stored, size, Bits, Value, widen, narrow)                     \
    layout(buffer_reference, buffer_reference_align = size) buffer name##_element { \
        Stored item;                                                                \
    };                                                                              \
    Value load_##name(array a, int64_t i) {                                         \
        return widen(Bits(name##_element(uint64_t(a + i * size)).item));            \
    }                                                                               \
    void store_##name(array a, int64_t i, Value x) {                                \
        name##_element(uint64_t(a + i * size)).item = Stored(narrow(x));            \
    }                                                                               \
    Value as_##name(Value x) {                                                      \
        return widen(narrow(x));                                                    \
    }

uint low_byte(int64_t x) {
    return uint(x) & 255u;
}

// Given a plain conversion, Mesa 22's lavapipe takes a negative one for larger than a constant.
int64_t widen_signed(int x) {
    return int64_t(uint(x) ^ 0x80000000u) - 0x80000000L;
}

ELEMENTS(f32, float, 4, float, float, float, float)
ELEMENTS(f16, uint16_t, 2, uint, float, f16_to_f32, f32_to_f16)
ELEMENTS(bf16, uint16_t, 2, uint, float, bf16_to_f32, f32_to_bf16)
ELEMENTS(i64, int64_t, 8, int64_t, int64_t, int64_t, int64_t)
ELEMENTS(i32, int, 4, int, int64_t, widen_signed, int)
ELEMENTS(u8, uint8_t, 1, uint, int64_t, int64_t, low_byte)

// A driver may take x * 0 or x - x for 0, and x + 0 for x, however `precise` they are. Those are wrong
// for NaN, infinity or -0. This adds a zero to the bits that the driver cannot know to be one.
#define opaque(x) uintBitsToFloat(floatBitsToUint(float(x)) + unknown_zero)

#define real_of_bits(bits) uintBitsToFloat(uint(bits))
#define to_real(x) float(x)
#define short_to_real(x) float(int(x))
#define to_integer real_to_integer

#ifndef FUSED
#define UNROLLED(i, count) [[unroll]] for (uint i = 0; i < (count); i++)
#define ROLLED [[dont_unroll]]
#define smaller(a, b) ((a) < (b) ? (a) : (b)) // before version 450, min takes no int64_t
#include "prelude/runs.glsl"
#include "prelude/teams.glsl"
#endif
