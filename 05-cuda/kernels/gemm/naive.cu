// One thread for each element of C.
#include "gemm/common.cuh"

extern "C" __global__ void gemm_naive(gr_cuda_gemm p) {
    corner tile = tile_corner(p, GR_NAIVE_SIDE);
    int64_t row = tile.row + threadIdx.x, column = tile.column + threadIdx.y;
    if (row >= p.m || column >= p.n)
        return;

    float sum = 0;
    for (int64_t k = 0; k < p.k; k++)
        sum += p.a[row * p.k + k] * p.b[k * p.n + column];
    store(p, row, column, sum);
}
