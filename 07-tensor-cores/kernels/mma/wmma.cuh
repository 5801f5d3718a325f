// WMMA's fragments for each precision, and their way out to C.
#pragma once

#include "mma/tiles.cuh"

#include <mma.h>

namespace wmma = nvcuda::wmma;

template <typename Element, typename Stored> struct fragments_of {
    static constexpr int SIDE = GR_FRAGMENT_SIDE, DEPTH = GR_STEP_BYTES / sizeof(Stored);
    using a = wmma::fragment<wmma::matrix_a, SIDE, SIDE, DEPTH, Element, wmma::row_major>;
    using b = wmma::fragment<wmma::matrix_b, SIDE, SIDE, DEPTH, Element, wmma::col_major>;
    using accumulator = wmma::fragment<wmma::accumulator, SIDE, SIDE, DEPTH, float>;

    template <typename Fragment>
    __device__ static void load(Fragment &fragment, const void *start, unsigned pitch) {
        wmma::load_matrix_sync(fragment, (const Stored *)start, pitch / sizeof(Stored));
    }
};

template <gr_precision> struct fragments;
template <> struct fragments<GR_PRECISION_F16> : fragments_of<half, half> {};
#if __CUDA_ARCH__ >= 800
template <> struct fragments<GR_PRECISION_BF16> : fragments_of<nv_bfloat16, nv_bfloat16> {};
template <> struct fragments<GR_PRECISION_TF32> : fragments_of<wmma::precision::tf32, float> {};
#endif

// WMMA does not tell which element a lane holds, and its own store cannot stop at an edge. So the
// results take a detour through shared memory.
template <int THREADS, typename Accumulators>
__device__ void store_through_shared(const output &c, int row, int column,
                                     const Accumulators &accumulators) {
    constexpr int SIDE = GR_FRAGMENT_SIDE;
    __shared__ __align__(32) float squares[THREADS / 32][SIDE * SIDE];
    float *square = squares[threadIdx.x / 32];
    wmma::store_matrix_sync(square, accumulators, SIDE, wmma::mem_row_major);
    __syncwarp();
#pragma unroll 1
    for (int i = threadIdx.x % 32; i < SIDE * SIDE; i += 32)
        c.store(row + i / SIDE, column + i % SIDE, square[i]);
    __syncwarp();
}
