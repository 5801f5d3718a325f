// The short floating-point formats. Each is a sign, an exponent and a fraction:
//   f32 1+8+23    tf32 1+8+10    bf16 1+8+7    f16 1+5+10
#include "backend/element.h"

#include <math.h>
#include <string.h>

static uint32_t bits_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static float float_of(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// Drops the low bits, rounding to nearest even. A carry out of the fraction raises the exponent,
// which is just what rounding up to the next power of two needs.
static uint32_t round_off(uint32_t bits, int dropped) {
    uint32_t odd = (bits >> dropped) & 1;
    return (bits + (1U << (dropped - 1)) - 1 + odd) >> dropped;
}

uint16_t gr_f32_to_bf16(float value) {
    // A NaN whose payload is all in the low bits would round to infinity.
    return isnan(value) ? 0x7FC0 : (uint16_t)round_off(bits_of(value), 16);
}

float gr_bf16_to_f32(uint16_t bits) {
    return float_of((uint32_t)bits << 16);
}

uint16_t gr_f32_to_f16(float value) {
    uint32_t sign = (bits_of(value) >> 16) & 0x8000;
    float size = fabsf(value);
    if (isnan(value))
        return 0x7E00;
    if (size >= 65520) // halfway from the largest f16 to the next power of two
        return (uint16_t)(sign | 0x7C00);
    if (size < 0x1p-14F) // subnormal: a whole number of steps of 2⁻²⁴
        return (uint16_t)(sign | (uint32_t)nearbyintf(size * 0x1p24F));
    return (uint16_t)(sign | round_off(bits_of(size) - ((127U - 15U) << 23), 13));
}

float gr_f16_to_f32(uint16_t bits) {
    uint32_t exponent = (bits >> 10) & 31, fraction = bits & 1023;
    float size = exponent == 0    ? (float)fraction * 0x1p-24F
                 : exponent == 31 ? (fraction ? NAN : INFINITY)
                                  : float_of((exponent + 127 - 15) << 23 | fraction << 13);
    return bits & 0x8000 ? -size : size;
}

float gr_round_to_precision(float value, gr_precision precision) {
    switch (precision) {
    case GR_PRECISION_TF32:
        return isnan(value) ? value : float_of((bits_of(value) + 0x1000) & ~0x1FFFU);
    case GR_PRECISION_BF16:
        return gr_bf16_to_f32(gr_f32_to_bf16(value));
    case GR_PRECISION_F16:
        return gr_f16_to_f32(gr_f32_to_f16(value));
    default:
        return value;
    }
}
