// Each thread keeps 8 × 8 results in registers. It reads 8 + 8 numbers from shared memory for 64
// multiplications, where the last rung read 2 for each.
#include "gemm/common.cuh"

constexpr int side = GR_REGISTER_SIDE, threads = GR_REGISTER_THREADS, depth = 8, each = 8;

extern "C" __global__ void __launch_bounds__(threads) gemm_register_tiles(gr_cuda_gemm p) {
    __shared__ float a_tile[side][depth], b_tile[depth][side];
    corner tile = tile_corner(p, side);
    // The thread's rows are y, y + 16, ..., and its columns x, x + 16, ...
    int y = threadIdx.x / 16, x = threadIdx.x % 16;

    float accumulators[each][each] = {};
    for (int64_t start = 0; start < p.k; start += depth) {
        for (int i = threadIdx.x; i < side * depth; i += threads) {
            a_tile[i / depth][i % depth] =
                load(p.a, p.m, p.k, tile.row + i / depth, start + i % depth);
            b_tile[i / side][i % side] =
                load(p.b, p.k, p.n, start + i / side, tile.column + i % side);
        }
        __syncthreads();

        for (int k = 0; k < depth; k++) {
            float a[each], b[each];
            for (int i = 0; i < each; i++) {
                a[i] = a_tile[y + 16 * i][k];
                b[i] = b_tile[k][x + 16 * i];
            }
            for (int i = 0; i < each; i++)
                for (int j = 0; j < each; j++)
                    accumulators[i][j] += a[i] * b[j];
        }
        __syncthreads();
    }

#pragma unroll // an array stays in registers only if every index is a constant
    for (int i = 0; i < each; i++)
#pragma unroll
        for (int j = 0; j < each; j++)
            store(p, tile.row + y + 16 * i, tile.column + x + 16 * j, accumulators[i][j]);
}
