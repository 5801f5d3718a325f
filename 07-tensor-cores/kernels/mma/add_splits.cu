// The second kernel of a split k: it adds the parts' sums in order, and stores them as any GEMM
// would. gpu/split.h says how its product is laid out.
#include "gemm/product.cuh"
#include "mma/arguments.h"

extern "C" __global__ void __launch_bounds__(GR_MMA_SUM_THREADS)
    mma_add_splits(const __grid_constant__ gr_cuda_product p) {
    constexpr int COLUMNS = 4 * GR_MMA_SUM_THREADS;
    unsigned across = (p.n + COLUMNS - 1) / COLUMNS, rows = p.m;
    unsigned item = blockIdx.x / across / rows, row = blockIdx.x / across % rows;
    unsigned column = blockIdx.x % across * COLUMNS + 4 * threadIdx.x;
    if (column >= p.n)
        return;
    const float *first = p.a.start + ((int64_t)item * rows + row) * p.a.line_stride + column;
    float sums[4] = {};
#pragma unroll 4
    for (int part = 0; part < p.k; part++) {
        float4 terms = __ldg((const float4 *)(first + part * p.a.depth_stride));
        sums[0] += terms.x, sums[1] += terms.y, sums[2] += terms.z, sums[3] += terms.w;
    }
    output(p, item).store_four(row, column, sums);
}
