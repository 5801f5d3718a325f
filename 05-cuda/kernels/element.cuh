// Loading and storing real elements of any type, as tensor/element.h defines it for the host.
#pragma once

#include <gradus/types.h>

__device__ inline uint16_t f32_to_f16(float value) {
    uint16_t bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}

__device__ inline float f16_to_f32(uint16_t bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

// By hand, because sm_75 has no instruction for it.
__device__ inline uint16_t f32_to_bf16(float value) {
    uint32_t bits = __float_as_uint(value);
    return value != value ? 0x7FC0 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

__device__ inline float bf16_to_f32(uint16_t bits) {
    return __uint_as_float((uint32_t)bits << 16);
}

__device__ inline float load_real(const void *array, gr_dtype dtype, int64_t index) {
    if (dtype == GR_F32)
        return ((const float *)array)[index];
    uint16_t bits = ((const uint16_t *)array)[index];
    return dtype == GR_F16 ? f16_to_f32(bits) : bf16_to_f32(bits);
}

__device__ inline float round_to_precision(float value, gr_precision precision) {
    if (precision == GR_PRECISION_TF32 && value == value)
        return __uint_as_float((__float_as_uint(value) + 0x1000) & ~0x1FFFU);
    if (precision == GR_PRECISION_BF16)
        return bf16_to_f32(f32_to_bf16(value));
    return precision == GR_PRECISION_F16 ? f16_to_f32(f32_to_f16(value)) : value;
}
