// The kernels that check_cute.py runs on gpusim. CuTe lays out their shared memory, builds the
// wgmma descriptors and deals out the fragments. Each computes C = A·Bᵀ, with all three 64 × 64.

// CuTe includes <mutex>, which would call two functions that only _GNU_SOURCE declares.
#undef _GLIBCXX_USE_PTHREAD_COND_CLOCKWAIT
#undef _GLIBCXX_USE_PTHREAD_MUTEX_CLOCKLOCK

#include <cute/tensor.hpp>

using namespace cute;

template <typename T> __device__ auto matrix(T *values) {
    return make_tensor(make_gmem_ptr(values), Shape<_64, _64>{}, LayoutRight{});
}

template <GMMA::Major major, typename Atom>
__device__ void multiply_from_shared(const half_t *a, const half_t *b, float *c) {
    __shared__ alignas(1024) half_t tiles[2][64 * 64];
    auto layout = tile_to_shape(Atom{}, Shape<_64, _64>{});
    Tensor left = make_tensor(make_smem_ptr(tiles[0]), layout);
    Tensor right = make_tensor(make_smem_ptr(tiles[1]), layout);
#pragma unroll 1
    for (int i = threadIdx.x; i < 64 * 64; i += blockDim.x) {
        left(i) = matrix(a)(i);
        right(i) = matrix(b)(i);
    }
    tma_store_fence(); // a fence.proxy.async, which wgmma needs as TMA does
    __syncthreads();

    auto mma = make_tiled_mma(SM90_64x64x16_F32F16F16_SS<major, major>{});
    auto mine = mma.get_slice(threadIdx.x);
    Tensor output = mine.partition_C(matrix(c));
    Tensor sums = mine.make_fragment_C(output);
    clear(sums);
    warpgroup_fence_operand(sums);
    warpgroup_arrive();
    gemm(mma, mine.partition_fragment_A(left), mine.partition_fragment_B(right), sums);
    warpgroup_commit_batch();
    warpgroup_wait<0>();
    warpgroup_fence_operand(sums);
    copy(sums, output);
}

#define WGMMA(major, swizzle)                                                              \
    extern "C" __global__ void wgmma_##major##_##swizzle(const half_t *a, const half_t *b, \
                                                         float *c) {                       \
        using Atom = GMMA::Layout_##major##_##swizzle##_Atom<half_t>;                      \
        multiply_from_shared<GMMA::Major::major, Atom>(a, b, c);                           \
    }

WGMMA(K, INTER)
WGMMA(K, SW32)
WGMMA(K, SW64)
WGMMA(K, SW128)
WGMMA(MN, INTER)
WGMMA(MN, SW32)
WGMMA(MN, SW64)
WGMMA(MN, SW128)

template <typename Atom, typename T>
__device__ void multiply_from_registers(const T *a, const T *b, float *c) {
    auto mma = make_tiled_mma(Atom{}, Layout<Shape<_2, _2>>{});
    auto mine = mma.get_slice(threadIdx.x);
    Tensor left = mine.partition_fragment_A(matrix(a));
    Tensor right = mine.partition_fragment_B(matrix(b));
    Tensor sums = mine.partition_fragment_C(matrix(c));
    copy(mine.partition_A(matrix(a)), left);
    copy(mine.partition_B(matrix(b)), right);
    clear(sums);
    gemm(mma, left, right, sums);
    copy(sums, mine.partition_C(matrix(c)));
}

#define MMA(name, T, Atom)                                              \
    extern "C" __global__ void name(const T *a, const T *b, float *c) { \
        multiply_from_registers<Atom>(a, b, c);                         \
    }

MMA(mma_k8, half_t, SM80_16x8x8_F32F16F16F32_TN)
MMA(mma_k8_f16_sums, half_t, SM80_16x8x8_F16F16F16F16_TN)
MMA(mma_k4_tf32, tfloat32_t, SM80_16x8x4_F32TF32TF32F32_TN)
