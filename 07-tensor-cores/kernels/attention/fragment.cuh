// A warp's rows of a matrix in registers, laid out as mma.sync and wgmma leave their accumulators.
#pragma once

#include "element.cuh"

// A warp has SLABS slabs of 16 rows. In each slab a lane has two rows, 8 apart, and of every 8
// columns it has two neighbours. So the four lanes of a *quad* hold a whole row between them.
template <int SLABS, int COLUMNS> struct fragment {
    static constexpr int ROWS = 2 * SLABS, PER_SLAB = COLUMNS / 2; // of one lane
    float at[SLABS * PER_SLAB];

    // Where the lane's row number r is among the block's rows, and the column of at[i].
    __device__ static int row(int r) {
        return threadIdx.x / 32 * 16 * SLABS + threadIdx.x % 32 / 4 + 8 * r;
    }
    __device__ static int column(int i) {
        return threadIdx.x % 4 * 2 + offset(i);
    }
    // From the lane's first column. It is the same in every lane, and so a constant in the code.
    __device__ static int offset(int i) {
        return i % PER_SLAB / 4 * 8 + i % 2;
    }

    // Calls visit(i, r) for each at[i], which is in the lane's row number r. The loops are
    // unrolled, because registers cannot be indexed by a variable.
    template <int STRIDE = 1, typename Visit> __device__ static void each(Visit visit) {
#pragma unroll
        for (int i = 0; i < SLABS * PER_SLAB; i += STRIDE)
            visit(i, i / PER_SLAB * 2 + i / 2 % 2);
    }
    template <typename Visit> __device__ static void each_pair(Visit visit) {
        each<2>(visit);
    }
    template <typename Visit> __device__ static void each_row(Visit visit) {
#pragma unroll
        for (int r = 0; r < ROWS; r++)
            visit(r);
    }
};

// Each lane of a quad gets the result.
__device__ inline float quad_max(float x) {
    x = fmaxf(x, __shfl_xor_sync(~0U, x, 1));
    return fmaxf(x, __shfl_xor_sync(~0U, x, 2));
}

__device__ inline float quad_sum(float x) {
    x += __shfl_xor_sync(~0U, x, 1);
    return x + __shfl_xor_sync(~0U, x, 2);
}

// 2 to the x in one instruction. exp2f takes three more, for results too small to matter here.
constexpr float LOG2_E = 1.44269504F;
__device__ inline float power_of_two(float x) {
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

template <gr_precision PRECISION> __device__ unsigned round_pair(float low, float high) {
#if __CUDA_ARCH__ >= 800
    unsigned pair;
    if constexpr (PRECISION == GR_PRECISION_F16)
        asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    else
        asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
#else
    return f32_to_f16(low) | (unsigned)f32_to_f16(high) << 16;
#endif
}

template <gr_precision PRECISION> __device__ float2 widen_pair(unsigned pair) {
    if constexpr (PRECISION == GR_PRECISION_F16)
        return {f16_to_f32(pair), f16_to_f32(pair >> 16)};
    else
        return {bf16_to_f32(pair), bf16_to_f32(pair >> 16)};
}

// A fragment rounded to half precision. Each four words are a 16 × 16 operand A, just as the tensor
// cores want it, so one product's result enters the next without leaving its lane.
template <gr_precision PRECISION, int SLABS, int COLUMNS> struct rounded_fragment {
    unsigned words[SLABS * COLUMNS / 4];

    __device__ explicit rounded_fragment(const fragment<SLABS, COLUMNS> &x) {
        x.each_pair(
            [&](int i, int) { words[i / 2] = round_pair<PRECISION>(x.at[i], x.at[i + 1]); });
    }
    __device__ const unsigned *operand(int slab, int column) const {
        return &words[(slab * COLUMNS + column) / 4];
    }
};
