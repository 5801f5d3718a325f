// The bodies of the kernels, as plain loops. kernels_*.c each include this file, and are compiled
// with different flags: the compiler, not intrinsics, makes them AVX2, AVX-512 or NEON.
#pragma once

#include "cpu/decode_loops.h"
#include "cpu/kernels.h"
#include "cpu/simd.h"
#include "cpu/softmax_loops.h"
#include "cpu/vector_half.h"
#include "cpu/vector_math.h"

#include <math.h>

typedef float f32;
typedef double f64;
typedef uint16_t f16;
typedef uint16_t bf16;
typedef int32_t i32;
typedef int64_t i64;
typedef uint8_t u8;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names

// Moves. A row is X(from, to, the two as dtypes, when to take the shortcut, how x converts).
// The shortcut leads through i32, since AVX2 has no conversions between i64 and reals.
// clang-format off
#define MOVES(X)                                                       \
    X(f32,  f32,  F32,  F32,  NEVER,   x)                              \
    X(f32,  f64,  F32,  F64,  NEVER,   x)                              \
    X(f32,  f16,  F32,  F16,  NEVER,   gr_vector_to_f16(x))            \
    X(f32,  bf16, F32,  BF16, NEVER,   gr_vector_to_bf16(x))           \
    X(f32,  i32,  F32,  I32,  f32_fit, to_integer(x))                  \
    X(f32,  i64,  F32,  I64,  f32_fit, to_integer(x))                  \
    X(f32,  u8,   F32,  U8,   f32_fit, to_integer(x))                  \
    X(f64,  f32,  F64,  F32,  NEVER,   x)                              \
    X(f64,  f64,  F64,  F64,  NEVER,   x)                              \
    X(f64,  f16,  F64,  F16,  NEVER,   gr_vector_to_f16((float)x))     \
    X(f64,  bf16, F64,  BF16, NEVER,   gr_vector_to_bf16((float)x))    \
    X(f64,  i32,  F64,  I32,  NEVER,   to_integer(x))                  \
    X(f64,  i64,  F64,  I64,  NEVER,   to_integer(x))                  \
    X(f64,  u8,   F64,  U8,   NEVER,   to_integer(x))                  \
    X(i64,  f32,  I64,  F32,  i64_fit, x)                              \
    X(i64,  f64,  I64,  F64,  NEVER,   x)                              \
    X(i64,  f16,  I64,  F16,  NEVER,   gr_vector_to_f16((float)x))     \
    X(i64,  bf16, I64,  BF16, NEVER,   gr_vector_to_bf16((float)x))    \
    X(i64,  i32,  I64,  I32,  NEVER,   x)                              \
    X(i64,  i64,  I64,  I64,  NEVER,   x)                              \
    X(i64,  u8,   I64,  U8,   NEVER,   x)                              \
    X(f16,  f32,  F16,  F32,  NEVER,   gr_vector_from_f16(x))          \
    X(f16,  f16,  F16,  F16,  NEVER,   x)                              \
    X(bf16, f32,  BF16, F32,  NEVER,   gr_vector_from_bf16(x))         \
    X(bf16, bf16, BF16, BF16, NEVER,   x)                              \
    X(i32,  i64,  I32,  I64,  NEVER,   x)                              \
    X(i32,  i32,  I32,  I32,  NEVER,   x)                              \
    X(i32,  f32,  I32,  F32,  NEVER,   x)                              \
    X(u8,   i64,  U8,   I64,  NEVER,   x)                              \
    X(u8,   u8,   U8,   U8,   NEVER,   x)                              \
    X(u8,   f32,  U8,   F32,  NEVER,   x)
// clang-format on

static inline int64_t to_integer(double x) {
    return fabs(x) < 0x1p63 ? (int64_t)x : gr_real_to_integer(x);
}

// Whether all the values are within the range of i32.
static bool f32_fit(const f32 *values, int64_t count) {
    int fit = 1;
    for (int64_t j = 0; j < count; j++)
        fit &= fabsf(values[j]) < 0x1p31F;
    return fit;
}

static bool i64_fit(const i64 *values, int64_t count) {
    uint64_t bits = 0;
    for (int64_t j = 0; j < count; j++)
        bits |= (uint64_t)values[j] + 0x80000000;
    return bits >> 32 == 0;
}

#define NEVER(values, count) false

// Converts the whole vectors of a row between f32 and f16, and returns how far that came.
GR_LANE int64_t move_f16_vectors(gr_dtype from, gr_dtype to, void *target, const void *source,
                                 int64_t columns) {
    int64_t j = 0;
    for (; from == GR_F16 && to == GR_F32 && j + GR_LANES <= columns; j += GR_LANES)
        gr_store_lanes((f32 *)target + j, gr_load_f16_lanes((const f16 *)source + j));
    for (; from == GR_F32 && to == GR_F16 && j + GR_LANES <= columns; j += GR_LANES)
        gr_store_f16_lanes((f16 *)target + j,
                           gr_plain_nans(gr_load_lanes((const f32 *)source + j)));
    return j;
}

#define DEFINE_MOVE(From, To, from_dtype, to_dtype, fit, conversion)                           \
    GR_LANE To From##_to_##To(From x) {                                                        \
        return (To)(conversion);                                                               \
    }                                                                                          \
    static void move_##From##_##To(const gr_tile *to, const gr_tile *from, int64_t rows,       \
                                   int64_t columns) {                                          \
        const int64_t to_step = to->column_stride, from_step = from->column_stride;            \
        for (int64_t row = 0; row < rows; row++) {                                             \
            To *target = (To *)to->data + row * to->row_stride;                                \
            const From *source = (const From *)from->data + row * from->row_stride;            \
            if (to_step == 1 && from_step == 1 && fit(source, columns)) {                      \
                for (int64_t j = 0; j < columns; j++)                                          \
                    target[j] = (To)(i32)source[j];                                            \
            } else if (to_step == 1 && from_step == 1) {                                       \
                int64_t j =                                                                    \
                    move_f16_vectors(GR_##from_dtype, GR_##to_dtype, target, source, columns); \
                for (; j < columns; j++)                                                       \
                    target[j] = From##_to_##To(source[j]);                                     \
            } else if (to_step == 1 && from_step == 2) { /* one of each pair */                \
                for (int64_t j = 0; j < columns; j++)                                          \
                    target[j] = From##_to_##To(source[2 * j]);                                 \
            } else if (to_step == 1 && from_step == 0) {                                       \
                const To value = From##_to_##To(*source);                                      \
                for (int64_t j = 0; j < columns; j++)                                          \
                    target[j] = value;                                                         \
            } else {                                                                           \
                for (int64_t j = 0; j < columns; j++)                                          \
                    target[j * to_step] = From##_to_##To(source[j * from_step]);               \
            }                                                                                  \
        }                                                                                      \
    }
MOVES(DEFINE_MOVE)

// Maps. An input that the op does not have is never read.
#define DEFINE_MAP(Type, name, inputs, expression)                                              \
    static void map_##Type##_##name(void *out, void *const *in, int64_t count, int64_t place) { \
        Type *results = out;                                                                    \
        const Type *first = in[0], *second = in[1], *third = in[2];                             \
        SIMD for (int64_t j = 0; j < count; j++) {                                              \
            const Type a = inputs > 0 ? first[j] : 0, b = inputs > 1 ? second[j] : 0,           \
                       c = inputs > 2 ? third[j] : 0;                                           \
            const int64_t i = place + j;                                                        \
            (void)a, (void)b, (void)c, (void)i;                                                 \
            results[j] = expression;                                                            \
        }                                                                                       \
    }
#define DEFINE_F32_MAP(name, inputs, expression) DEFINE_MAP(f32, name, inputs, expression)
#define DEFINE_F64_MAP(name, inputs, expression) DEFINE_MAP(f64, name, inputs, expression)
#define DEFINE_I64_MAP(name, inputs, expression) DEFINE_MAP(i64, name, inputs, expression)

GR_MAP_OPS_SHARED(DEFINE_I64_MAP)
GR_MAP_OPS_INTEGER(DEFINE_I64_MAP)
GR_MAP_OPS_SHARED(DEFINE_F64_MAP)
GR_MAP_OPS_REAL(DEFINE_F64_MAP)

// From here on, the functions that the table calls are those for f32.
#define sqrt sqrtf
#define exp gr_vector_exp
#define log gr_vector_log
#define tanh gr_vector_tanh
#define erf gr_vector_erf
#define cos cosf
GR_MAP_OPS_SHARED(DEFINE_F32_MAP)
GR_MAP_OPS_REAL(DEFINE_F32_MAP)
DEFINE_F32_MAP(TO_TF32, 1, gr_vector_round_to_tf32(a))
DEFINE_F32_MAP(TO_BF16, 1, gr_vector_from_bf16(gr_vector_to_bf16(a)))
DEFINE_F32_MAP(TO_F16, 1, gr_vector_from_f16(gr_vector_to_f16(a)))

// Reductions. A row is dealt out to LANES running totals, which then meet in a tree. That order is
// in the source, so it is the same for every width of vector.
enum { LANES = 32 };

// Once it is inlined, clang splits the lanes into 32 scalars.
#define NO_INLINE static __attribute__((noinline))

#define DEFINE_REDUCE(Type, name, identity, expression)                                          \
    GR_LANE Type name##_##Type(Type a, Type b) {                                                 \
        return expression;                                                                       \
    }                                                                                            \
    GR_LANE void name##_##Type##_into(Type *totals, const Type *terms, int64_t count) {          \
        SIMD for (int64_t j = 0; j < count; j++) totals[j] = name##_##Type(totals[j], terms[j]); \
    }                                                                                            \
    NO_INLINE void name##_##Type##_deal(Type *restrict lanes, const Type *restrict terms,        \
                                        int64_t count) {                                         \
        for (int lane = 0; lane < LANES; lane++)                                                 \
            lanes[lane] = identity;                                                              \
        for (int64_t done = 0; done < count; done += LANES)                                      \
            name##_##Type##_into(lanes, terms + done, LANES);                                    \
    }                                                                                            \
    static void name##_##Type##_rows(void *out, const gr_tile *in, int64_t rows,                 \
                                     int64_t columns) {                                          \
        const int64_t done = columns / LANES * LANES;                                            \
        for (int64_t row = 0; row < rows; row++) {                                               \
            const Type *terms = (const Type *)in->data + row * in->row_stride;                   \
            Type lanes[LANES];                                                                   \
            name##_##Type##_deal(lanes, terms, done);                                            \
            name##_##Type##_into(lanes, terms + done, columns - done);                           \
            name##_##Type##_into(lanes, lanes + 16, 16);                                         \
            name##_##Type##_into(lanes, lanes + 8, 8);                                           \
            name##_##Type##_into(lanes, lanes + 4, 4);                                           \
            name##_##Type##_into(lanes, lanes + 2, 2);                                           \
            ((Type *)out)[row] = name##_##Type(lanes[0], lanes[1]);                              \
        }                                                                                        \
    }                                                                                            \
    static void name##_##Type##_columns(void *out, const gr_tile *in, int64_t rows,              \
                                        int64_t columns) {                                       \
        for (int64_t j = 0; j < columns; j++)                                                    \
            ((Type *)out)[j] = identity;                                                         \
        for (int64_t row = 0; row < rows; row++)                                                 \
            name##_##Type##_into(out, (const Type *)in->data + row * in->row_stride, columns);   \
    }

// Of the two zeros, it is -0 that changes nothing when it is added.
DEFINE_REDUCE(f32, sum, -0.0F, a + b)
DEFINE_REDUCE(f64, sum, -0.0, a + b)
DEFINE_REDUCE(i64, sum, 0, a + b)
DEFINE_REDUCE(f32, max, -INFINITY, (a != a || a > b) ? a : b)
DEFINE_REDUCE(f64, max, -INFINITY, (a != a || a > b) ? a : b)
DEFINE_REDUCE(i64, max, INT64_MIN, a > b ? a : b)

#define MOVE_ENTRY(From, To, from_dtype, to_dtype, fit, conversion) \
    [GR_##from_dtype][GR_##to_dtype] = move_##From##_##To,
#define F32_ENTRY(name, inputs, expression) [GR_MAP_##name] = map_f32_##name,
#define F64_ENTRY(name, inputs, expression) [GR_MAP_##name] = map_f64_##name,
#define I64_ENTRY(name, inputs, expression) [GR_MAP_##name] = map_i64_##name,

// NOLINTEND(bugprone-macro-parentheses)

// The including file says what the table is called.
const gr_cpu_kernels KERNELS = {
    .move = {MOVES(MOVE_ENTRY)},
    .map = {[GR_F32] = {GR_MAP_OPS_SHARED(F32_ENTRY) GR_MAP_OPS_REAL(F32_ENTRY)},
            [GR_F64] = {GR_MAP_OPS_SHARED(F64_ENTRY) GR_MAP_OPS_REAL(F64_ENTRY)},
            [GR_I64] = {GR_MAP_OPS_SHARED(I64_ENTRY) GR_MAP_OPS_INTEGER(I64_ENTRY)}},
    .round = {[GR_PRECISION_F32] = map_f32_COPY,
              [GR_PRECISION_TF32] = map_f32_TO_TF32,
              [GR_PRECISION_BF16] = map_f32_TO_BF16,
              [GR_PRECISION_F16] = map_f32_TO_F16},
    .reduce = {[GR_F32] = {{sum_f32_rows, sum_f32_columns}, {max_f32_rows, max_f32_columns}},
               [GR_F64] = {{sum_f64_rows, sum_f64_columns}, {max_f64_rows, max_f64_columns}},
               [GR_I64] = {{sum_i64_rows, sum_i64_columns}, {max_i64_rows, max_i64_columns}}},
    .softmax = {softmax_mask, softmax_weigh, softmax_advance, softmax_scale_rows,
                softmax_dot_columns, softmax_backward},
    .decode = {decode_score, decode_mix},
};
