// The table of types, and one rounding routine for every floating-point format and mode.
#include "engine/types.h"

#include <math.h>

const sim_type_info sim_types[SIM_TYPE_COUNT] = {
    [SIM_NO_TYPE] = {"", 0, SIM_NO_TYPE, 0, 0},
    [SIM_PRED] = {"pred", 1, SIM_PRED, 0, 0},
    [SIM_B8] = {"b8", 8, SIM_B8, 0, 0},
    [SIM_B16] = {"b16", 16, SIM_B16, 0, 0},
    [SIM_B32] = {"b32", 32, SIM_B32, 0, 0},
    [SIM_B64] = {"b64", 64, SIM_B64, 0, 0},
    [SIM_B128] = {"b128", 128, SIM_B128, 0, 0},
    [SIM_U8] = {"u8", 8, SIM_U8, 0, 0},
    [SIM_U16] = {"u16", 16, SIM_U16, 0, 0},
    [SIM_U32] = {"u32", 32, SIM_U32, 0, 0},
    [SIM_U64] = {"u64", 64, SIM_U64, 0, 0},
    [SIM_U16X2] = {"u16x2", 32, SIM_U16, 0, 0},
    [SIM_S8] = {"s8", 8, SIM_S8, 0, 0},
    [SIM_S16] = {"s16", 16, SIM_S16, 0, 0},
    [SIM_S32] = {"s32", 32, SIM_S32, 0, 0},
    [SIM_S64] = {"s64", 64, SIM_S64, 0, 0},
    [SIM_S16X2] = {"s16x2", 32, SIM_S16, 0, 0},
    [SIM_F16] = {"f16", 16, SIM_F16, 5, 10},
    [SIM_BF16] = {"bf16", 16, SIM_BF16, 8, 7},
    [SIM_F32] = {"f32", 32, SIM_F32, 8, 23},
    [SIM_F64] = {"f64", 64, SIM_F64, 11, 52},
    [SIM_TF32] = {"tf32", 32, SIM_TF32, 8, 10},
    [SIM_E4M3] = {"e4m3", 8, SIM_E4M3, 4, 3},
    [SIM_E5M2] = {"e5m2", 8, SIM_E5M2, 5, 2},
    [SIM_F16X2] = {"f16x2", 32, SIM_F16, 0, 0},
    [SIM_BF16X2] = {"bf16x2", 32, SIM_BF16, 0, 0},
    [SIM_E4M3X2] = {"e4m3x2", 16, SIM_E4M3, 0, 0},
    [SIM_E5M2X2] = {"e5m2x2", 16, SIM_E5M2, 0, 0},
};

// The unused low bits: tf32 lies in the top of a word, as an f32 does.
static int padding(sim_type type) {
    return type == SIM_TF32 ? 13 : 0;
}

static int bias(sim_type type) {
    return (1 << (sim_types[type].exponent_bits - 1)) - 1;
}

// The first pattern that is not finite. e4m3 has no infinity, and this is its NaN.
static uint64_t infinity(sim_type type) {
    const sim_type_info *format = &sim_types[type];
    return type == SIM_E4M3 ? 0x7f : sim_low_bits(format->exponent_bits) << format->fraction_bits;
}

static uint64_t with_sign(bool negative, uint64_t magnitude, sim_type type) {
    return (uint64_t)negative << (sim_bits(type) - 1) | magnitude << padding(type);
}

uint64_t sim_largest_finite(sim_type type) {
    return with_sign(false, infinity(type) - 1, type);
}

double sim_widen_small(uint64_t bits, sim_type type) {
    int fraction_bits = sim_types[type].fraction_bits;
    uint64_t magnitude = bits & sim_low_bits(sim_bits(type) - 1);
    double value = magnitude == infinity(type) && type != SIM_E4M3 ? INFINITY : NAN;
    if (magnitude < infinity(type)) {
        int exponent = (int)(magnitude >> fraction_bits);
        uint64_t digits = magnitude & sim_low_bits(fraction_bits);
        digits |= (uint64_t)(exponent > 0) << fraction_bits;
        int scale = (exponent ? exponent : 1) - bias(type) - fraction_bits;
        value = (double)digits * sim_f64((uint64_t)(1023 + scale) << 52);
    }
    return bits >> (sim_bits(type) - 1) & 1 ? -value : value;
}

// Rounds `digits` times 2 to the `scale`.
static uint64_t round_scaled(bool negative, uint64_t digits, int scale, sim_type type,
                             sim_rounding rounding) {
    if (!digits)
        return with_sign(negative, 0, type);
    int zeros = __builtin_clzll(digits), fraction_bits = sim_types[type].fraction_bits;
    int exponent = scale + 63 - zeros + bias(type);
    int dropped = 63 - fraction_bits + (exponent < 1 ? 1 - exponent : 0);
    digits <<= zeros;

    // `rest` is what is dropped, as a fraction of the last place that is kept.
    const uint64_t half = UINT64_C(1) << 63;
    uint64_t kept = dropped < 64 ? digits >> dropped : 0;
    uint64_t rest = dropped <= 64 ? digits << (64 - dropped) : 1;
    bool outward = rounding == (negative ? SIM_DOWN : SIM_UP);
    if (rounding == SIM_NEAREST)
        kept += rest > half - (kept & 1);
    else if (rounding == SIM_NEAREST_AWAY)
        kept += rest >= half;
    else
        kept += outward && rest;

    // The leading digit, and any carry out of it, add to the exponent.
    uint64_t magnitude = kept + (exponent > 1 ? (uint64_t)(exponent - 1) << fraction_bits : 0);
    if (magnitude >= infinity(type)) {
        bool overflows = outward || rounding == SIM_NEAREST || rounding == SIM_NEAREST_AWAY;
        magnitude = infinity(type) - !overflows;
    }
    return with_sign(negative, magnitude, type);
}

uint64_t sim_narrow(double value, sim_type type, sim_rounding rounding) {
    uint64_t bits = sim_from_f64(value);
    if (type == SIM_F64)
        return bits;
    if (type == SIM_F32 && rounding == SIM_NEAREST)
        return sim_from_f32((float)value);
    if (isnan(value))
        return with_sign(false, sim_low_bits(sim_bits(type) - 1 - padding(type)), type);
    if (isinf(value))
        return with_sign(value < 0, infinity(type), type);
    int exponent = (int)(bits >> 52 & 0x7ff);
    uint64_t digits = (bits & sim_low_bits(52)) | (uint64_t)(exponent > 0) << 52;
    return round_scaled(bits >> 63, digits, (exponent ? exponent : 1) - 1075, type, rounding);
}

uint64_t sim_round_integer(bool negative, uint64_t magnitude, sim_type type,
                           sim_rounding rounding) {
    return round_scaled(negative, magnitude, 0, type, rounding);
}

uint64_t sim_flush(uint64_t bits, sim_type type) {
    return bits >> padding(type) & infinity(type) ? bits : bits & with_sign(true, 0, type);
}
