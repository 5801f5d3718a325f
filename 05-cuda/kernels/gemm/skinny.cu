// Products with only a few rows, as in decoding a token. Each element of B is used just that few
// times, so tiles gain nothing: the task is to stream B once, with the warp's reads side by
// side.
#include "gemm/product.cuh"
#include "gemm/tiles.h"

constexpr int most_rows = GR_SKINNY_ROWS, warps = GR_SKINNY_WARPS;

// Adds up every `step`th term of one column's sums, from term `first` on.
__device__ inline void add_terms(const gr_cuda_product &p, unsigned item, int64_t column, int first,
                                 int step, float (&accumulators)[most_rows]) {
    const float *a = p.a.start + batch_offset(p.batch, p.a.batch_strides, item);
    const float *b =
        p.b.start + batch_offset(p.batch, p.b.batch_strides, item) + column * p.b.line_stride;
    constexpr int in_flight = 4; // loads that start before the first is needed
    for (int64_t start = first; start < p.k; start += in_flight * step) {
        float from_b[in_flight];
#pragma unroll
        for (int j = 0; j < in_flight; j++)
            from_b[j] = start + j * step < p.k ? b[(start + j * step) * p.b.depth_stride] : 0;
#pragma unroll
        for (int row = 0; row < most_rows; row++) {
            if (row == p.m)
                break;
#pragma unroll
            for (int j = 0; j < in_flight; j++)
                if (start + j * step < p.k)
                    accumulators[row] +=
                        a[row * p.a.line_stride + (start + j * step) * p.a.depth_stride] *
                        from_b[j];
        }
    }
}

// B's columns are contiguous, so each warp takes one.
extern "C" __global__ void __launch_bounds__(32 * warps) gemm_skinny_along_k(gr_cuda_product p) {
    unsigned blocks = (p.n + warps - 1) / warps, item = blockIdx.x / blocks;
    int64_t column = (int64_t)(blockIdx.x % blocks) * warps + threadIdx.y;
    if (column >= p.n)
        return;
    float accumulators[most_rows] = {};
    add_terms(p, item, column, threadIdx.x, 32, accumulators);
    output(p, item).store_warp_sums(column, accumulators);
}

// B's rows are contiguous, so a block takes 32 columns, and its warps share out the terms.
extern "C" __global__ void __launch_bounds__(32 * warps) gemm_skinny_across(gr_cuda_product p) {
    __shared__ float parts[most_rows][warps][32];
    unsigned blocks = (p.n + 31) / 32, item = blockIdx.x / blocks;
    int64_t column = (int64_t)(blockIdx.x % blocks) * 32 + threadIdx.x;
    float accumulators[most_rows] = {};
    if (column < p.n)
        add_terms(p, item, column, threadIdx.y, warps, accumulators);
#pragma unroll
    for (int row = 0; row < most_rows; row++)
        parts[row][threadIdx.y][threadIdx.x] = accumulators[row];
    __syncthreads();

    static_assert(most_rows <= warps, "warp number r finishes row r");
    if (threadIdx.y >= p.m)
        return;
    float sum = 0;
    for (int part = 0; part < warps; part++)
        sum += parts[threadIdx.y][part][threadIdx.x];
    output(p, item).store(threadIdx.y, column, sum);
}
