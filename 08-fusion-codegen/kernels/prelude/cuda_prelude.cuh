// What generated CUDA stands on. A launch holds one or more jobs, each a run of words.
#include "element.cuh"
#include "tensor/map_ops.h"

constexpr int THREADS = 128, PLACES_PER_BLOCK = 4 * THREADS;

struct arguments {
    int64_t words[120];
};

typedef int64_t array; // an address
#define word(i) w[i]
#define quotient(a, b) ((a) / (b))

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
ELEMENTS(bf16, uint16_t, float, bf16_to_f32, f32_to_bf16)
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

__device__ inline float fold_sum(float a, float b) {
    return a + b;
}

__device__ inline float fold_largest(float a, float b) {
    return (a != a || a > b) ? a : b;
}

// Gives each of a team of neighbouring threads the fold of all their values.
template <float fold(float, float)> __device__ float fold_team(float value, int team) {
    __shared__ float parts[THREADS / 32];
    for (int distance = min(team, 32) / 2; distance > 0; distance /= 2)
        value = fold(value, __shfl_xor_sync(~0U, value, distance));
    if (threadIdx.x % 32 == 0)
        parts[threadIdx.x / 32] = value;
    __syncthreads();
    int first = threadIdx.x / team * team / 32;
    for (int warp = 0; warp < team / 32; warp++)
        value = warp ? fold(value, parts[first + warp]) : parts[first];
    __syncthreads();
    return value;
}

#define team_sum(value) fold_team<fold_sum>(value, team)
#define team_largest(value) fold_team<fold_largest>(value, team)
