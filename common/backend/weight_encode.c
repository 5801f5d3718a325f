// From f32 to a weight format. Each encoder fills one block, and says whether the values fit in it.
#include "backend/element.h"
#include "backend/weight_format.h"

#include <math.h>
#include <string.h>

enum { BLOCK = 32, HALF_BLOCK = BLOCK / 2 };

static bool encode_f32(const float *value, uint8_t *block) {
    memcpy(block, value, sizeof *value);
    return true;
}

static bool encode_f16(const float *value, uint8_t *block) {
    uint16_t bits = gr_f32_to_f16(*value);
    memcpy(block, &bits, sizeof bits);
    return !isfinite(*value) || isfinite(gr_f16_to_f32(bits));
}

static bool encode_bf16(const float *value, uint8_t *block) {
    uint16_t bits = gr_f32_to_bf16(*value);
    memcpy(block, &bits, sizeof bits);
    return !isfinite(*value) || isfinite(gr_bf16_to_f32(bits));
}

// The first of the values that lie farthest from 0, or a NaN if there is one.
static float extreme_of(const float *values) {
    float extreme = values[0];
    for (int i = 1; i < BLOCK; i++)
        if (fabsf(values[i]) > fabsf(extreme) || isnan(values[i]))
            extreme = values[i];
    return extreme;
}

// Stores the scale, and measures the values in steps of it. The steps are those of the scale as it
// was before it was rounded to f16.
static bool divide_by_scale(const float *values, float scale, uint8_t *block, float *steps) {
    float inverse = scale == 0 ? 0 : 1 / scale;
    for (int i = 0; i < BLOCK; i++)
        steps[i] = values[i] * inverse;
    return encode_f16(&scale, block) && isfinite(scale);
}

// A scale below 2⁻¹²⁸ has no inverse in f32. It is stored as 0, so any code will do.
static int code_of(float step) {
    return isfinite(step) ? (int)step : 0;
}

static bool encode_q8_0(const float *values, uint8_t *block) {
    float steps[BLOCK];
    if (!divide_by_scale(values, fabsf(extreme_of(values)) / 127, block, steps))
        return false;
    for (int i = 0; i < BLOCK; i++)
        block[2 + i] = (uint8_t)code_of(roundf(steps[i]));
    return true;
}

// Codes of 0 to 2·zero − 1 reach one step further below `zero` than above it. The scale takes the
// sign that puts the extreme value on that side, at code 0.
static bool find_codes(const float *values, int zero, uint8_t *block, uint8_t *codes) {
    float steps[BLOCK];
    if (!divide_by_scale(values, extreme_of(values) / (float)-zero, block, steps))
        return false;
    for (int i = 0; i < BLOCK; i++) {
        int code = code_of(steps[i] + ((float)zero + 0.5F));
        codes[i] = (uint8_t)(code < 2 * zero ? code : 2 * zero - 1);
    }
    return true;
}

// Codes of 0 to `top` reach from the least value, which is stored after the scale, to the greatest.
static bool find_codes_from_least(const float *values, int top, uint8_t *block, uint8_t *codes) {
    float least = values[0], above[BLOCK], steps[BLOCK];
    for (int i = 1; i < BLOCK; i++)
        least = values[i] < least ? values[i] : least;
    for (int i = 0; i < BLOCK; i++)
        above[i] = values[i] - least;
    if (!divide_by_scale(above, extreme_of(above) / (float)top, block, steps))
        return false;
    for (int i = 0; i < BLOCK; i++)
        codes[i] = (uint8_t)code_of(steps[i] + 0.5F);
    return encode_f16(&least, block + 2);
}

static void pack_low_bits(const uint8_t *codes, uint8_t *pairs) {
    for (int i = 0; i < HALF_BLOCK; i++)
        pairs[i] = (uint8_t)((codes[i] & 15) | codes[i + HALF_BLOCK] << 4);
}

static void pack_five_bits(const uint8_t *codes, uint8_t *bytes) {
    uint32_t fifth_bits = 0;
    for (int i = 0; i < BLOCK; i++)
        fifth_bits |= (uint32_t)(codes[i] >> 4) << i;
    memcpy(bytes, &fifth_bits, sizeof fifth_bits);
    pack_low_bits(codes, bytes + sizeof fifth_bits);
}

static bool encode_q4_0(const float *values, uint8_t *block) {
    uint8_t codes[BLOCK];
    if (!find_codes(values, 8, block, codes))
        return false;
    pack_low_bits(codes, block + 2);
    return true;
}

static bool encode_q5_0(const float *values, uint8_t *block) {
    uint8_t codes[BLOCK];
    if (!find_codes(values, 16, block, codes))
        return false;
    pack_five_bits(codes, block + 2);
    return true;
}

static bool encode_q4_1(const float *values, uint8_t *block) {
    uint8_t codes[BLOCK];
    if (!find_codes_from_least(values, 15, block, codes))
        return false;
    pack_low_bits(codes, block + 4);
    return true;
}

static bool encode_q5_1(const float *values, uint8_t *block) {
    uint8_t codes[BLOCK];
    if (!find_codes_from_least(values, 31, block, codes))
        return false;
    pack_five_bits(codes, block + 4);
    return true;
}

static bool (*const encoders[GR_WEIGHT_FORMATS])(const float *, uint8_t *) = {
    [GR_WEIGHTS_PLAIN] = encode_f32, [GR_WEIGHTS_F16] = encode_f16,
    [GR_WEIGHTS_BF16] = encode_bf16, [GR_WEIGHTS_Q8_0] = encode_q8_0,
    [GR_WEIGHTS_Q4_0] = encode_q4_0, [GR_WEIGHTS_Q5_0] = encode_q5_0,
    [GR_WEIGHTS_Q4_1] = encode_q4_1, [GR_WEIGHTS_Q5_1] = encode_q5_1,
};

bool gr_can_encode_weights(gr_weight_format format) {
    return format < GR_WEIGHT_FORMATS && encoders[format];
}

bool gr_encode_weights(gr_weight_format format, const float *values, int64_t count, void *blocks) {
    gr_weight_layout layout = gr_layout_of_weights(format);
    uint8_t *block = blocks;
    for (int64_t i = 0; i < count; i += layout.block_elements, block += layout.block_bytes)
        if (!encoders[format](values + i, block))
            return false;
    return true;
}
