// Loading and storing elements of any type, as backend/element.h defines it for the host.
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

__device__ inline int64_t load_integer(const void *array, gr_dtype dtype, int64_t index) {
    if (dtype == GR_I32)
        return ((const int32_t *)array)[index];
    return dtype == GR_U8 ? ((const uint8_t *)array)[index] : ((const int64_t *)array)[index];
}

// For kernels that are templates over their arithmetic: float or int64_t.
template <typename T> __device__ T load(const void *array, gr_dtype dtype, int64_t index) {
    if constexpr (sizeof(T) == sizeof(float))
        return load_real(array, dtype, index);
    else
        return load_integer(array, dtype, index);
}

__device__ inline int64_t to_integer(int64_t value) {
    return value;
}

__device__ inline int64_t to_integer(float value) {
    return value == value ? __float2ll_rz(value) : 0; // the instruction clamps
}

// Either arithmetic may be stored to any type.
template <typename T> __device__ void store(void *array, gr_dtype dtype, int64_t index, T value) {
    if (dtype == GR_F32)
        ((float *)array)[index] = (float)value;
    else if (dtype == GR_F16)
        ((uint16_t *)array)[index] = f32_to_f16((float)value);
    else if (dtype == GR_BF16)
        ((uint16_t *)array)[index] = f32_to_bf16((float)value);
    else if (dtype == GR_I32)
        ((int32_t *)array)[index] = (int32_t)to_integer(value);
    else if (dtype == GR_U8)
        ((uint8_t *)array)[index] = (uint8_t)to_integer(value);
    else
        ((int64_t *)array)[index] = to_integer(value);
}

__device__ inline float round_to_precision(float value, gr_precision precision) {
    if (precision == GR_PRECISION_TF32 && value == value)
        return __uint_as_float((__float_as_uint(value) + 0x1000) & ~0x1FFFU);
    if (precision == GR_PRECISION_BF16)
        return bf16_to_f32(f32_to_bf16(value));
    return precision == GR_PRECISION_F16 ? f16_to_f32(f32_to_f16(value)) : value;
}

__device__ inline void add_dot(float &sum, float4 a, float4 b) {
    sum = fmaf(a.w, b.w, fmaf(a.z, b.z, fmaf(a.y, b.y, fmaf(a.x, b.x, sum))));
}
