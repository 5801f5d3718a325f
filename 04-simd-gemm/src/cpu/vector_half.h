// The conversions of backend/half.c, bit for bit, without the branches that would keep a loop over
// them from becoming vector code.
#pragma once

#include "cpu/vector_math.h"

GR_LANE uint32_t gr_round_off(uint32_t bits, int dropped) {
    return (bits + (1U << (dropped - 1)) - 1 + ((bits >> dropped) & 1)) >> dropped;
}

GR_LANE uint32_t gr_vector_to_bf16(float x) {
    return gr_lane_choose_bits(x != x, 0x7FC0, gr_round_off(gr_lane_bits(x), 16));
}

GR_LANE float gr_vector_from_bf16(uint32_t bits) {
    return gr_lane_float(bits << 16);
}

GR_LANE uint32_t gr_vector_to_f16(float x) {
    float size = __builtin_fabsf(x);
    uint32_t normal = gr_round_off(gr_lane_bits(size) - ((127U - 15U) << 23), 13);
    // Just above ½, floats are 2⁻²⁴ apart, as subnormal f16 values are: the addition rounds.
    uint32_t subnormal = gr_lane_bits(size + 0.5F) - gr_lane_bits(0.5F);
    uint32_t bits = gr_lane_choose_bits(size < 0x1p-14F, subnormal, normal);
    bits = gr_lane_choose_bits(size >= 65520, 0x7C00, bits) | ((gr_lane_bits(x) >> 16) & 0x8000);
    return gr_lane_choose_bits(x != x, 0x7E00, bits);
}

GR_LANE float gr_vector_from_f16(uint32_t bits) {
    int32_t size = (int32_t)(bits & 0x7FFF);
    uint32_t wide = ((uint32_t)size << 13) + ((127U - 15U) << 23);
    wide = gr_lane_choose_bits(size < 0x400, gr_lane_bits((float)size * 0x1p-24F), wide);
    wide = gr_lane_choose_bits(size == 0x7C00, 0x7F800000, wide);
    wide = gr_lane_choose_bits(size > 0x7C00, 0x7FC00000, wide);
    return gr_lane_float(wide | (bits & 0x8000) << 16);
}

GR_LANE float gr_vector_round_to_tf32(float x) {
    return gr_lane_choose(x != x, x, gr_lane_float((gr_lane_bits(x) + 0x1000) & ~0x1FFFU));
}
