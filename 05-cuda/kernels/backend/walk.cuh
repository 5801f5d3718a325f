// The kernels' half of a walk.
#pragma once

#include "gpu/walk.h"

template <int VIEWS> struct offsets { int64_t of[VIEWS]; };

// Where position number `place` is in each view. The slowest axis needs no division, so dense
// views, which have merged into one axis, need none at all.
template <int VIEWS> __device__ offsets<VIEWS> locate(const gr_walk &walk, int64_t place) {
    offsets<VIEWS> at = {};
    int slowest = walk.rank - 1;
#pragma unroll 1
    for (int number = 0; number < slowest; number++) {
        const gr_walk_axis &axis = walk.axes[number];
        int64_t rest = (place + __umul64hi(place, axis.magic)) >> axis.shift;
        for (int view = 0; view < VIEWS; view++)
            at.of[view] += (place - rest * axis.size) * axis.strides[view];
        place = rest;
    }
    for (int view = 0; view < VIEWS; view++)
        at.of[view] += place * walk.axes[slowest].strides[view];
    return at;
}

// A thread takes every grid_threads()-th piece of the work, so that any grid covers any amount.
__device__ inline int64_t grid_thread() {
    return (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
}

__device__ inline int64_t grid_threads() {
    return (int64_t)gridDim.x * blockDim.x;
}
