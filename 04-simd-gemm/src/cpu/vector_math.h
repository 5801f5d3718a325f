// exp, log, tanh and erf for f32, written so that a compiler can turn a loop over them into vector
// code: no calls, no tables and no branches. A vector lane and a scalar tail do the same
// arithmetic, so they give the same bits. Infinities, NaN, subnormals and signed zeros come out as
// in libm. Errors, in units in the last place, stay within: exp 1.1, log 1, tanh 1.1, erf 1.4.
//
// The file stands alone, so it can be pasted into generated code. Compile it with -ffp-contract=off
// and without -ffast-math. fit_vector_math.py makes the coefficients.
#ifndef GR_VECTOR_MATH_H // not `#pragma once`, which is out of place in a main file
#define GR_VECTOR_MATH_H

#include <stdint.h>

#define GR_LANE static inline __attribute__((always_inline, unused))

typedef union gr_lane {
    float value;
    uint32_t bits;
} gr_lane;

GR_LANE uint32_t gr_lane_bits(float value) {
    return (gr_lane){.value = value}.bits;
}

GR_LANE float gr_lane_float(uint32_t bits) {
    return (gr_lane){.bits = bits}.value;
}

// Given `?:`, gcc moves the arithmetic of each side under a branch and then cannot vectorize it.
GR_LANE uint32_t gr_lane_choose_bits(int condition, uint32_t yes, uint32_t no) {
    uint32_t mask = -(uint32_t)condition;
    return (yes & mask) | (no & ~mask);
}

GR_LANE float gr_lane_choose(int condition, float yes, float no) {
    return gr_lane_float(gr_lane_choose_bits(condition, gr_lane_bits(yes), gr_lane_bits(no)));
}

// A NaN stays a NaN.
GR_LANE float gr_lane_at_most(float x, float limit) {
    return gr_lane_choose(x > limit, limit, x);
}

GR_LANE float gr_lane_mul_add(float a, float b, float c) {
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
    return __builtin_fmaf(a, b, c);
#else
    return a * b + c;
#endif
}

// ln 2 in two parts. The first has so few bits that its product with an exponent is exact.
#define GR_LN2_HIGH 0x1.62E4p-1F
#define GR_LN2_LOW 0x1.7F7D1Cp-20F

// Splits e^x into 2ⁿ · e^r with |r| ≤ ½ ln 2. Returns e^r, and n in two's complement.
GR_LANE float gr_exp_parts(float x, uint32_t *n) {
    // Floats this large are whole numbers, so the sum is rounded to one, and n is in its low bits.
    const float rounder = 0x1.8p23F;
    float sum = gr_lane_mul_add(x, 1.44269502F, rounder), whole = sum - rounder;
    *n = gr_lane_bits(sum) - gr_lane_bits(rounder);

    float r = gr_lane_mul_add(whole, -GR_LN2_HIGH, x);
    r = gr_lane_mul_add(whole, -GR_LN2_LOW, r);
    float p = gr_lane_mul_add(0.00138167292F, r, 0.00836870912F);
    p = gr_lane_mul_add(p, r, 0.041668348F);
    p = gr_lane_mul_add(p, r, 0.166665211F);
    p = gr_lane_mul_add(p, r, 0.49999994F);
    return 1 + gr_lane_mul_add(p, r * r, r);
}

// 2ⁿ, for n from -126 to 127.
GR_LANE float gr_power_of_two(uint32_t n) {
    return gr_lane_float((n + 127) << 23);
}

// e^x, for |x| < 87.
GR_LANE float gr_exp_moderate(float x) {
    uint32_t n;
    float fraction = gr_exp_parts(x, &n);
    return fraction * gr_power_of_two(n);
}

GR_LANE float gr_vector_exp(float x) {
    uint32_t n;
    float fraction = gr_exp_parts(-gr_lane_at_most(-gr_lane_at_most(x, 89), 104), &n);
    // 2ⁿ itself may not be a float. In two halves, the product overflows or fades out as it should.
    uint32_t half = (uint32_t)((int32_t)n >> 1);
    return fraction * gr_power_of_two(half) * gr_power_of_two(n - half);
}

// With x = 2ⁿ · (1 + f) and 1 + f between √½ and √2, log x = n ln 2 + log(1 + f).
GR_LANE float gr_vector_log(float x) {
    const uint32_t root_half = 0x3F3504F3;
    int subnormal = x < 0x1p-126F;
    uint32_t above = gr_lane_bits(gr_lane_choose(subnormal, x * 0x1p23F, x)) - root_half;
    float n = (float)((int32_t)above >> 23) - gr_lane_choose(subnormal, 23, 0);
    float f = gr_lane_float((above & 0x7FFFFF) + root_half) - 1;

    float p = gr_lane_mul_add(-0.0781347305F, f, 0.129909083F);
    p = gr_lane_mul_add(p, f, -0.13204971F);
    p = gr_lane_mul_add(p, f, 0.141655579F);
    p = gr_lane_mul_add(p, f, -0.16612038F);
    p = gr_lane_mul_add(p, f, 0.200029254F);
    p = gr_lane_mul_add(p, f, -0.250014693F);
    p = gr_lane_mul_add(p, f, 0.333333105F);
    p = gr_lane_mul_add(p, f, -0.499999911F);
    float y = gr_lane_mul_add(n, GR_LN2_HIGH, f + gr_lane_mul_add(p, f * f, n * GR_LN2_LOW));

    y = gr_lane_choose(x < __builtin_inff(), y, x);
    y = gr_lane_choose(x < 0, __builtin_nanf(""), y);
    return gr_lane_choose(x == 0, -__builtin_inff(), y);
}

// Away from 0, tanh x = 1 - 2 / (e^2x + 1). Near 0 that would cancel, and a polynomial serves.
GR_LANE float gr_vector_tanh(float x) {
    float size = gr_lane_at_most(__builtin_fabsf(x), 10), square = size * size;
    float p = gr_lane_mul_add(0.00174600433F, square, -0.00767244725F);
    p = gr_lane_mul_add(p, square, 0.021461539F);
    p = gr_lane_mul_add(p, square, -0.05389544F);
    p = gr_lane_mul_add(p, square, 0.13332729F);
    p = gr_lane_mul_add(p, square, -0.333333164F);
    float near = gr_lane_mul_add(p * square, size, size);
    float far = 1 - 2 / (gr_exp_moderate(2 * size) + 1);
    return __builtin_copysignf(gr_lane_choose(size < 0.75F, near, far), x);
}

// Up to 1, erf x / x is a polynomial in x². Past it, the logarithm of 1 - erf x is one in x - 1.
GR_LANE float gr_vector_erf(float x) {
    float size = gr_lane_at_most(__builtin_fabsf(x), 4), square = size * size, t = size - 1;
    float p = gr_lane_mul_add(7.85384909e-05F, square, -0.000801016868F);
    p = gr_lane_mul_add(p, square, 0.00518832169F);
    p = gr_lane_mul_add(p, square, -0.0268538073F);
    p = gr_lane_mul_add(p, square, 0.112835847F);
    p = gr_lane_mul_add(p, square, -0.37612626F);
    p = gr_lane_mul_add(p, square, 0.128379166F);
    float near = gr_lane_mul_add(p, size, size);

    float q = gr_lane_mul_add(0.000185528683F, t, -0.00182597176F);
    q = gr_lane_mul_add(q, t, 0.00989059824F);
    q = gr_lane_mul_add(q, t, -0.0415004864F);
    q = gr_lane_mul_add(q, t, -0.843118429F);
    q = gr_lane_mul_add(q, t, -2.6389668F);
    q = gr_lane_mul_add(q, t, -1.84960556F);
    float far = 1 - gr_exp_moderate(q);
    return __builtin_copysignf(gr_lane_choose(size < 1, near, far), x);
}

#endif
