// WMMA in the shapes, orders and types that chapter 07 does not use. Each kernel is one warp, and
// computes C += A·B on matrices that are dense in the order that it names.
#include <mma.h>

using namespace nvcuda::wmma;

template <int M, int N, typename T, typename Sum, typename OrderA, typename OrderB>
__device__ void multiply(const float *a, const float *b, float *c, layout_t order) {
    __shared__ __align__(32) T left[M * 16], right[16 * N];
    __shared__ __align__(32) Sum sums[M * N];
    for (int i = threadIdx.x; i < 512; i += 32) {
        if (i < M * 16)
            left[i] = a[i];
        if (i < 16 * N)
            right[i] = b[i];
        if (i < M * N)
            sums[i] = c[i];
    }
    __syncwarp();
    fragment<matrix_a, M, N, 16, T, OrderA> x;
    fragment<matrix_b, M, N, 16, T, OrderB> y;
    fragment<accumulator, M, N, 16, Sum> z;
    load_matrix_sync(x, left, std::is_same_v<OrderA, row_major> ? 16 : M);
    load_matrix_sync(y, right, std::is_same_v<OrderB, row_major> ? N : 16);
    load_matrix_sync(z, sums, order == mem_row_major ? N : M, order);
    mma_sync(z, x, y, z);
    store_matrix_sync(sums, z, order == mem_row_major ? N : M, order);
    __syncwarp();
    for (int i = threadIdx.x; i < M * N; i += 32)
        c[i] = sums[i];
}

#define KERNEL(name, order, ...)                                                \
    extern "C" __global__ void name(const float *a, const float *b, float *c) { \
        multiply<__VA_ARGS__>(a, b, c, order);                                  \
    }

KERNEL(square_f16_sums, mem_row_major, 16, 16, half, half, col_major, row_major)
KERNEL(tall_f16, mem_col_major, 32, 8, half, float, row_major, row_major)
KERNEL(wide_f16, mem_row_major, 8, 32, half, float, col_major, col_major)
KERNEL(tall_bf16, mem_row_major, 32, 8, nv_bfloat16, float, col_major, col_major)
KERNEL(wide_bf16, mem_col_major, 8, 32, nv_bfloat16, float, row_major, row_major)

// What a kernel must not do: it counts on which element a lane holds.
extern "C" __global__ void peek(const float *a, float *held) {
    fragment<accumulator, 16, 16, 16, float> z;
    load_matrix_sync(z, a, 16, mem_row_major);
    held[threadIdx.x] = z.x[1];
}

// 1 + 3·2⁻²⁵ is nearer to the next float than to 1.
extern "C" __global__ void cut_off(float *result) {
    float c[4] = {1, 1, 1, 1};
    unsigned a = threadIdx.x == 0 ? __float_as_uint(0x3p-25f) : 0;
    asm("mma.sync.aligned.m16n8k4.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, {%4, %4}, {%5}, "
        "{%0, %1, %2, %3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(a), "r"(__float_as_uint(1)));
    result[threadIdx.x] = c[0];
}
