// Reducing a row on CUDA, in the order that gpu_teams.h describes.
#pragma once

__shared__ float parts[THREADS * 8];

__device__ __forceinline__ void barrier() {
    __syncthreads();
}

__device__ __forceinline__ void combine_sum(float &a, float b) {
    a = __fadd_rn(a, b);
}

__device__ __forceinline__ void combine_largest(float &a, float b) {
    a = (a != a || a > b) ? a : b;
}

#include "prelude/gpu_teams.h"

// Of each `width` neighbouring lanes, the first ends up with the reduction of all.
template <void combine(float &, float)> __device__ float reduce_lanes(float value, uint width) {
    UNROLLED(step, 5) {
        if (1u << step < width)
            combine(value, __shfl_xor_sync(~0U, value, 1 << step));
    }
    return __shfl_sync(~0U, value, 0, width);
}

// Lanes hand values over in registers. Only warps need shared memory to do so.
template <void combine(float &, float)> __device__ float reduce_threads(float value, uint team) {
    value = reduce_lanes<combine>(value, min(team, 32u));
    if (team <= 32)
        return value;
    if (threadIdx.x % 32 == 0)
        parts[threadIdx.x / 32] = value;
    barrier();
    const uint warps = team / 32;
    value = parts[(threadIdx.x & ~(team - 1)) / 32 + (threadIdx.x & (warps - 1))];
    barrier();
    return reduce_lanes<combine>(value, warps);
}

// Neighbours along the row are first those of a run, then a team's runs, and then a thread's.
template <void combine(float &, float), uint RUN, uint SLOTS>
__device__ __forceinline__ float reduce_team(slot_values own, uint team) {
    UNROLLED(step, 4) {
        const uint distance = 1 << step;
        UNROLLED(s, SLOTS) {
            if (distance == RUN && s % RUN == 0)
                own.at[s] = reduce_threads<combine>(own.at[s], team);
        }
        UNROLLED(s, SLOTS) {
            if (s % (2 * distance) == 0 && s + distance < SLOTS)
                combine(own.at[s], own.at[s + distance]);
        }
    }
    return own.at[0];
}

#define team_sum(own) reduce_team<combine_sum, RUN, SLOTS>(own, team)
#define team_largest(own) reduce_team<combine_largest, RUN, SLOTS>(own, team)
