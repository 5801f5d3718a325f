// The scalar operations of the `map` instruction: the one table that every back end expands.
//
// A row is X(NAME, inputs, expression). The expression is over the inputs a, b and c, and i, the
// element's place in row-major order. It means the same in C, CUDA and GLSL, once the back end has
// supplied the functions that it calls.
#ifndef VULKAN // which a GLSL compiler defines
#pragma once

#include <stdint.h>
#endif

// clang-format off

// For reals and integers alike. COPY is also the cast and, from a constant, the fill.
// MUL_ADD may round once or twice. Integers wrap around.
#define GR_MAP_OPS_SHARED(X)                        \
    X(COPY,       1, a)                             \
    X(NEGATE,     1, -a)                            \
    X(ADD,        2, a + b)                         \
    X(SUB,        2, a - b)                         \
    X(MUL,        2, a * b)                         \
    X(MAX,        2, (a != a || a > b) ? a : b)     \
    X(MIN,        2, (a != a || a < b) ? a : b)     \
    X(EQUAL,      2, a == b ? 1 : 0)                \
    X(LESS,       2, a < b ? 1 : 0)                 \
    X(LESS_EQUAL, 2, a <= b ? 1 : 0)                \
    X(MUL_ADD,    3, a * b + c)                     \
    X(SELECT,     3, a != 0 ? b : c)

#define GR_MAP_OPS_REAL(X)                          \
    X(DIV,        2, a / b)                         \
    X(SQRT,       1, sqrt(a))                       \
    X(EXP,        1, exp(a))                        \
    X(LOG,        1, log(a))                        \
    X(TANH,       1, tanh(a))                       \
    X(ERF,        1, erf(a))                        \
    X(COS,        1, cos(a))

#define GR_MAP_OPS_INTEGER(X)                       \
    X(INDEX,      0, i)                             \
    X(RANDOM,     1, gr_random_bits(a, i))

// clang-format on

#define GR_MAP_OPS(X) GR_MAP_OPS_SHARED(X) GR_MAP_OPS_REAL(X) GR_MAP_OPS_INTEGER(X)

#ifdef VULKAN
#define GR_CAST(type, value) type(value)
#else
#define GR_CAST(type, value) ((type)(value))
#define GR_MAP_ENUMERATOR(name, inputs, expression) GR_MAP_##name,
typedef enum gr_map_op { GR_MAP_OPS(GR_MAP_ENUMERATOR) GR_MAP_OP_COUNT } gr_map_op;
#undef GR_MAP_ENUMERATOR
#endif

#if defined(VULKAN)
#define GR_SCALAR_FUNCTION
#elif defined(__CUDACC__)
#define GR_SCALAR_FUNCTION __device__ inline
#else
#define GR_SCALAR_FUNCTION static inline
#endif

GR_SCALAR_FUNCTION uint64_t gr_scramble(uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9UL;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBUL;
    return bits ^ (bits >> 31);
}

// 24 random bits, which an f32 holds exactly. They depend on the key and the place alone, so every
// device draws the same numbers, in whatever order its threads run.
GR_SCALAR_FUNCTION int64_t gr_random_bits(int64_t key, int64_t place) {
    uint64_t start = gr_scramble(GR_CAST(uint64_t, key)), steps = GR_CAST(uint64_t, place) + 1;
    return GR_CAST(int64_t, gr_scramble(start + steps * 0x9E3779B97F4A7C15UL) >> 40);
}
