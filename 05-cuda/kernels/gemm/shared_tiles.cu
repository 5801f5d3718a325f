// The block copies a tile of A and one of B to shared memory, where each element is used 32 times.
#include "gemm/common.cuh"

constexpr int side = GR_SHARED_SIDE;

extern "C" __global__ void gemm_shared_tiles(gr_cuda_gemm p) {
    __shared__ float a_tile[side][side], b_tile[side][side];
    corner tile = tile_corner(p, side);
    int y = threadIdx.y, x = threadIdx.x;
    int64_t row = tile.row + y, column = tile.column + x;

    // A thread past the edge of C may not return early: the others need its loads, and its
    // barriers.
    float sum = 0;
    for (int64_t start = 0; start < p.k; start += side) {
        a_tile[y][x] = load(p.a, p.m, p.k, row, start + x);
        b_tile[y][x] = load(p.b, p.k, p.n, start + y, column);
        __syncthreads(); // no one reads before all have written

        for (int k = 0; k < side; k++)
            sum += a_tile[y][k] * b_tile[k][x];
        __syncthreads(); // no one writes the next tiles before all have read these
    }
    store(p, row, column, sum);
}
