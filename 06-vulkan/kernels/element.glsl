// The short real types, as backend/element.h defines them for the host. They are rounded by hand,
// because GLSL leaves the rounding of its own conversions to the driver.
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require

// gr_dtype and gr_precision
const uint F32 = 0, F16 = 2, BF16 = 3, I32 = 4, I64 = 5, U8 = 6;
const uint PRECISION_F32 = 0, PRECISION_TF32 = 1, PRECISION_BF16 = 2, PRECISION_F16 = 3;

bool is_nan(float value) {
    return (floatBitsToUint(value) & 0x7FFFFFFFu) > 0x7F800000u;
}

int64_t real_to_integer(float value) {
    const float limit = 9223372036854775808.0;
    if (is_nan(value))
        return 0;
    if (abs(value) < limit)
        return int64_t(value);
    return value > 0 ? 0x7FFFFFFFFFFFFFFFL : -0x7FFFFFFFFFFFFFFFL - 1;
}

// Drops the low bits, rounding to nearest even.
uint round_off(uint bits, uint dropped) {
    return (bits + (1u << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
}

uint f32_to_bf16(float value) {
    return is_nan(value) ? 0x7FC0u : round_off(floatBitsToUint(value), 16);
}

float bf16_to_f32(uint bits) {
    return uintBitsToFloat(bits << 16);
}

uint f32_to_f16(float value) {
    uint bits = floatBitsToUint(value), sign = bits >> 16 & 0x8000u, size = bits & 0x7FFFFFFFu;
    if (is_nan(value))
        return 0x7E00u;
    if (size >= floatBitsToUint(65520.0))
        return sign | 0x7C00u;
    if (size < floatBitsToUint(1.0 / 16384)) // subnormal: a whole number of steps of 2⁻²⁴
        return sign | uint(roundEven(uintBitsToFloat(size) * 16777216.0));
    return sign | round_off(size - ((127u - 15u) << 23), 13);
}

float f16_to_f32(uint bits) {
    uint exponent = bits >> 10 & 31, fraction = bits & 1023;
    uint size = exponent == 0 ? floatBitsToUint(float(fraction) / 16777216.0)
                              : (exponent == 31 ? 255 : exponent + 127 - 15) << 23 | fraction << 13;
    return uintBitsToFloat((bits & 0x8000u) << 16 | size);
}

float round_to_precision(float value, uint to) {
    if (to == PRECISION_TF32 && !is_nan(value))
        return uintBitsToFloat((floatBitsToUint(value) + 0x1000u) & ~0x1FFFu);
    if (to == PRECISION_BF16)
        return bf16_to_f32(f32_to_bf16(value));
    return to == PRECISION_F16 ? f16_to_f32(f32_to_f16(value)) : value;
}
