// Attention's two kinds of product on wgmma. Four warps multiply together, and the tensor cores
// read the tiles straight from shared memory: once for the four, and through no register.
#include "attention/block.cuh"
#include "mma/hopper.cuh"

// A and B are both K-major tiles. The first of a sum does not add to the accumulators.
#define GR_WGMMA_OF_TILES(type)                                                               \
    asm volatile("wgmma.mma_async.sync.aligned.m64n64k16.f32." type "." type " {" GR_FIRST_32 \
                 "}, %32, %33, %34, 1, 1, 0, 0;"                                              \
                 : GR_ACCUMULATORS_32(0)                                                      \
                 : "l"(a), "l"(b), "n"(ADDS ? 1 : 0))

template <gr_precision PRECISION, bool ADDS>
__device__ void wgmma_of_tiles(float *accumulators, uint64_t a, uint64_t b) {
    if constexpr (PRECISION == GR_PRECISION_F16)
        GR_WGMMA_OF_TILES("f16");
    else
        GR_WGMMA_OF_TILES("bf16");
}

// A is in registers, as for mma.sync. The last 1 transposes B, whose lines are then steps of k.
#define GR_WGMMA_OF_REGISTERS(type)                                                           \
    asm volatile("wgmma.mma_async.sync.aligned.m64n64k16.f32." type "." type " {" GR_FIRST_32 \
                 "}, {%32, %33, %34, %35}, %36, 1, 1, 1, 1;"                                  \
                 : GR_ACCUMULATORS_32(0)                                                      \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b))

template <gr_precision PRECISION>
__device__ void wgmma_of_registers(float *accumulators, const unsigned *a, uint64_t b) {
    if constexpr (PRECISION == GR_PRECISION_F16)
        GR_WGMMA_OF_REGISTERS("f16");
    else
        GR_WGMMA_OF_REGISTERS("bf16");
}

template <typename B> struct units {
    static_assert(B::SLABS == 1 && B::STEP == 64, "a warpgroup's scores are 64 × 64");

    // A descriptor counts in chunks, and the instruction does the swizzling.
    template <int ROWS>
    __device__ static uint64_t describe_at(head_tile<ROWS, B::HEAD, B::THREADS> &tile, int row,
                                           int chunk) {
        return describe(shared_address(&tile)) + ((chunk / 8 * ROWS + row) * 8 + chunk % 8);
    }

    __device__ static void compare(typename B::scores &s, typename B::own_tile &own,
                                   typename B::step_tile &other) {
        int row = B::ROWS > 64 ? __shfl_sync(~0U, threadIdx.x / 128, 0) * 64 : 0;
        begin_products();
        wgmma_of_tiles<B::PRECISION, false>(s.at, describe_at(own, row, 0),
                                            describe_at(other, 0, 0));
#pragma unroll
        for (int chunk = 2; chunk < B::HEAD / 8; chunk += 2)
            wgmma_of_tiles<B::PRECISION, true>(s.at, describe_at(own, row, chunk),
                                               describe_at(other, 0, chunk));
        commit_products();
    }

    __device__ static void mix(typename B::results &d, typename B::weights weights,
                               typename B::step_tile &other) {
        pin(d.at);
        for (unsigned &word : weights.words) // these too must be written before the fence
            asm volatile("" : "+r"(word)::"memory");
        begin_products();
#pragma unroll
        for (int row = 0; row < B::STEP; row += 16)
#pragma unroll
            for (int column = 0; column < B::HEAD; column += 64)
                wgmma_of_registers<B::PRECISION>(&d.at[column / 2], weights.operand(0, row),
                                                 describe_at(other, row, column / 8));
        commit_products();
    }

    template <typename... Fragments> __device__ static void finish(Fragments &...results) {
        wait_for_products<0>();
        (pin(results.at), ...);
    }
};

#include "attention/passes.cuh"

GR_ATTENTION_KERNELS(attention_wgmma, bf16, GR_PRECISION_BF16)
GR_ATTENTION_KERNELS(attention_wgmma, f16, GR_PRECISION_F16)
