// What generated CUDA stands on. A launch has one or more sets of arguments, each a run of words.
// With FUSED defined, the kernel is that function, in the hook of a GEMM.
#include "backend/map_ops.h"
#include "element.cuh"

typedef unsigned uint;
typedef int64_t array; // an address
#define word(i) w[i]
#define UNROLLED(i, count) _Pragma("unroll") for (uint i = 0; i < (count); i++)
#define ROLLED _Pragma("unroll 1")
#define quotient(a, b) ((a) / (b))

// See passes/division.c. The high half of a product is that product shifted by 32.
__device__ inline uint times_reciprocal(uint n, int64_t reciprocal) {
    return __umulhi(2 * n, uint(reciprocal)) >> uint(reciprocal >> 32);
}

__device__ inline uint16_t nearest_bf16(float value) {
#if __CUDA_ARCH__ >= 800
    uint16_t bits;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
#else
    return f32_to_bf16(value);
#endif
}

// Plain casts: with __cvta_global_to_generic, the compiler of CUDA 13.0 never finishes these
// kernels.
#define ELEMENTS(name, Stored, Value, widen, narrow)                   \
    __device__ inline Value load_##name(array a, int64_t i) {          \
        return widen(((const Stored *)a)[i]);                          \
    }                                                                  \
    __device__ inline void store_##name(array a, int64_t i, Value x) { \
        ((Stored *)a)[i] = (Stored)narrow(x);                          \
    }                                                                  \
    __device__ inline Value as_##name(Value x) {                       \
        return widen((Stored)narrow(x));                               \
    }

ELEMENTS(f32, float, float, , )
ELEMENTS(f16, uint16_t, float, f16_to_f32, f32_to_f16)
ELEMENTS(bf16, uint16_t, float, bf16_to_f32, nearest_bf16)
ELEMENTS(i64, int64_t, int64_t, , )
ELEMENTS(i32, int32_t, int64_t, , )
ELEMENTS(u8, uint8_t, int64_t, , )

#define real_of_bits(bits) __uint_as_float((uint32_t)(bits))
#define to_real(x) ((float)(x))
#define short_to_real(x) ((float)(int32_t)(x))

#define gr_sqrt sqrtf
#define gr_exp expf
#define gr_log logf
#define gr_tanh tanhf
#define gr_erf erff
#define gr_cos cosf

#include "prelude/cuda_runs.cuh"

#ifndef FUSED
constexpr uint THREADS = 128, RUNS_PER_BLOCK = 4 * THREADS;

struct arguments {
    int64_t words[512];
};

#define smaller(a, b) ((a) < (b) ? (a) : (b))

#include "prelude/cuda_teams.cuh"
#endif
