// Attention's two kinds of product on mma.sync. Each warp reads the whole of the other side's tile
// with ldmatrix, and uses each fragment of it for all of its slabs.
#include "attention/block.cuh"
#include "mma/mma_sync.cuh"

template <typename B> struct units {
    // The 16 × 8 accumulators of a slab that start at this column.
    template <int COLUMNS>
    __device__ static auto &part(fragment<B::SLABS, COLUMNS> &x, int slab, int column) {
        return *(float(*)[4]) & x.at[(slab * COLUMNS + column) / 2];
    }

    // The sum runs along the head, so both tiles are K-major, as in a GEMM.
    __device__ static void compare(typename B::scores &s, typename B::own_tile &own,
                                   typename B::step_tile &other) {
        unsigned lane = threadIdx.x % 32, own_row = threadIdx.x / 32 * 16 * B::SLABS + lane % 16;
        s = {};
#pragma unroll
        for (int chunk = 0; chunk < B::HEAD / 8; chunk += 2) {
            unsigned a[B::SLABS][4], b[4];
#pragma unroll
            for (int slab = 0; slab < B::SLABS; slab++)
                load_matrices(a[slab], own.chunk_at(16 * slab, own_row, chunk + lane / 16));
#pragma unroll
            for (int row = 0; row < B::STEP; row += 16) {
                load_matrices(b,
                              other.chunk_at(row, lane / 16 * 8 + lane % 8, chunk + lane / 8 % 2));
#pragma unroll
                for (int slab = 0; slab < B::SLABS; slab++) {
                    mma<B::PRECISION>(part(s, slab, row), a[slab], b);
                    mma<B::PRECISION>(part(s, slab, row + 8), a[slab], b + 2);
                }
            }
        }
    }

    // The sum runs down the tile's rows, so ldmatrix transposes.
    __device__ static void mix(typename B::results &d, const typename B::weights &weights,
                               typename B::step_tile &other) {
        unsigned lane = threadIdx.x % 32, b[4];
#pragma unroll
        for (int row = 0; row < B::STEP; row += 16) {
#pragma unroll
            for (int column = 0; column < B::HEAD; column += 16) {
                load_transposed_matrices(b, other.chunk_at(row, lane % 16, column / 8 + lane / 16));
#pragma unroll
                for (int slab = 0; slab < B::SLABS; slab++) {
                    mma<B::PRECISION>(part(d, slab, column), weights.operand(slab, row), b);
                    mma<B::PRECISION>(part(d, slab, column + 8), weights.operand(slab, row), b + 2);
                }
            }
        }
    }

    // An mma.sync has ended when the next instruction reads its result.
    template <typename... Fragments> __device__ static void finish(Fragments &...) {}
};

#include "attention/passes.cuh"

#if __CUDA_ARCH__ >= 800
GR_ATTENTION_KERNELS(attention_mma, bf16, GR_PRECISION_BF16)
#endif
GR_ATTENTION_KERNELS(attention_mma, f16, GR_PRECISION_F16)
