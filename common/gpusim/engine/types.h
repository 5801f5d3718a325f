// PTX's types, and how numbers are read from a register and rounded into one.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

// clang-format off
typedef enum sim_type {
    SIM_NO_TYPE, SIM_PRED,
    SIM_B8, SIM_B16, SIM_B32, SIM_B64, SIM_B128,
    SIM_U8, SIM_U16, SIM_U32, SIM_U64, SIM_U16X2,
    SIM_S8, SIM_S16, SIM_S32, SIM_S64, SIM_S16X2,
    SIM_F16, SIM_BF16, SIM_F32, SIM_F64, SIM_TF32, SIM_E4M3, SIM_E5M2,
    SIM_F16X2, SIM_BF16X2, SIM_E4M3X2, SIM_E5M2X2,
    SIM_TYPE_COUNT
} sim_type;
// clang-format on

typedef struct sim_type_info {
    const char *name;
    int bits;
    sim_type element; // the type itself, unless it is a pair
    int exponent_bits, fraction_bits;
} sim_type_info;

extern const sim_type_info sim_types[SIM_TYPE_COUNT];

// In the order of "rn rz rm rp rna".
typedef enum sim_rounding {
    SIM_NEAREST,
    SIM_TO_ZERO,
    SIM_DOWN,
    SIM_UP,
    SIM_NEAREST_AWAY,
} sim_rounding;

static inline int sim_bits(sim_type type) {
    return sim_types[type].bits;
}

static inline bool sim_is_float(sim_type type) {
    return type >= SIM_F16;
}

static inline bool sim_is_signed(sim_type type) {
    return type >= SIM_S8 && type <= SIM_S16X2;
}

static inline bool sim_is_pair(sim_type type) {
    return sim_types[type].element != type;
}

// A single integer, or untyped bits, of 8 to 64 bits.
static inline bool sim_is_integer(sim_type type) {
    return type >= SIM_B8 && type <= SIM_S64 && type != SIM_B128 && type != SIM_U16X2;
}

static inline uint64_t sim_low_bits(int count) {
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

// The low bits of `value` that the type has, extended to 64 with its sign or with zeros.
static inline uint64_t sim_extend(uint64_t value, sim_type type) {
    uint64_t sign = (uint64_t)sim_is_signed(type) << ((sim_bits(type) - 1) & 63);
    return ((value & sim_low_bits(sim_bits(type))) ^ sign) - sign;
}

static inline float sim_f32(uint64_t bits) {
    uint32_t low = (uint32_t)bits;
    float value;
    memcpy(&value, &low, sizeof value);
    return value;
}

static inline double sim_f64(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// A GPU's f32 arithmetic makes only one NaN.
static inline uint64_t sim_from_f32(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return value == value ? bits : 0x7fffffffU;
}

static inline uint64_t sim_from_f64(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

// These take a floating-point type that is not a pair. A double holds every value of each.
double sim_widen_small(uint64_t bits, sim_type type);
uint64_t sim_narrow(double value, sim_type type, sim_rounding rounding);
uint64_t sim_round_integer(bool negative, uint64_t magnitude, sim_type type, sim_rounding rounding);
uint64_t sim_flush(uint64_t bits, sim_type type); // a subnormal becomes a zero of its sign
uint64_t sim_largest_finite(sim_type type);

static inline double sim_widen(uint64_t bits, sim_type type) {
    switch (type) {
    case SIM_F64:
        return sim_f64(bits);
    case SIM_F32:
        return sim_f32(bits);
    case SIM_TF32:
        return sim_f32(bits & 0xffffe000);
    case SIM_BF16:
        return sim_f32(bits << 16);
    default:
        return sim_widen_small(bits, type);
    }
}
