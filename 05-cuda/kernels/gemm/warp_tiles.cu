// The top rung's kernels: warp_tiles.cuh for two tile sizes, and each way that A and B may lie.
#include "gemm/warp_tiles.cuh"

// As in BLAS, n is an operand stored row by row, and t one stored transposed.
#define KERNEL(shape, layout, a_k_major, b_k_major)                                     \
    extern "C" __global__ void __launch_bounds__(shape::threads, shape::blocks_at_once) \
        gemm_##shape##_##layout(gr_cuda_product p) {                                    \
        if constexpr (GR_IS_WANTED("gemm_" #shape "_" #layout))                         \
            multiply_tile<shape, a_k_major, b_k_major>(p);                              \
    }

KERNEL(large, nn, true, false)
KERNEL(large, nt, true, true)
KERNEL(large, tn, false, false)
KERNEL(large, tt, false, true)
KERNEL(small, nn, true, false)
KERNEL(small, nt, true, true)
KERNEL(small, tn, false, false)
KERNEL(small, tt, false, true)
