// Swap x and y. The 32 threads of a warp differ in x, so now they read neighbouring elements of B
// and one element of A: 5 sectors of memory for each step, where the naive kernel moves 33.
#include "gemm/common.cuh"

extern "C" __global__ void gemm_coalesced(gr_cuda_gemm p) {
    corner tile = tile_corner(p, GR_NAIVE_SIDE);
    int64_t row = tile.row + threadIdx.y, column = tile.column + threadIdx.x;
    if (row >= p.m || column >= p.n)
        return;

    float sum = 0;
    for (int64_t k = 0; k < p.k; k++)
        sum += p.a[row * p.k + k] * p.b[k * p.n + column];
    store(p, row, column, sum);
}
