// Move four floats with each instruction. For that, a thread's rows and columns come in runs of
// four, and A's tile is stored transposed, so that four rows lie side by side.
#include "gemm/common.cuh"

constexpr int side = GR_REGISTER_SIDE, threads = GR_REGISTER_THREADS, depth = 8, each = 8;

// A float4 must lie on a multiple of 16 bytes. Elsewhere, and at the edge, it takes four loads.
__device__ inline float4 load_four(const float *matrix, int64_t rows, int64_t columns, int64_t row,
                                   int64_t column) {
    const float *first = matrix + row * columns + column;
    if (row < rows && column + 3 < columns && (uintptr_t)first % sizeof(float4) == 0)
        return *(const float4 *)first;
    return {load(matrix, rows, columns, row, column), load(matrix, rows, columns, row, column + 1),
            load(matrix, rows, columns, row, column + 2),
            load(matrix, rows, columns, row, column + 3)};
}

__device__ inline void store_four(const gr_cuda_gemm &p, int64_t row, int64_t column,
                                  const float *accumulators) {
    float *first = p.c + row * p.n + column;
    if (p.beta == 0 && row < p.m && column + 3 < p.n && (uintptr_t)first % sizeof(float4) == 0)
        __stwb((float4 *)first, {p.alpha * accumulators[0], p.alpha * accumulators[1],
                                 p.alpha * accumulators[2], p.alpha * accumulators[3]});
    else
        for (int i = 0; i < 4; i++)
            store(p, row, column + i, accumulators[i]);
}

extern "C" __global__ void __launch_bounds__(threads) gemm_vector_loads(gr_cuda_gemm p) {
    __shared__ __align__(16) float a_tile[depth][side], b_tile[depth][side];
    corner tile = tile_corner(p, side);
    // The thread's rows are y to y + 3 and y + 64 to y + 67, and likewise its columns.
    int y = threadIdx.x / 16 * 4, x = threadIdx.x % 16 * 4;
    int a_row = threadIdx.x / 2, a_k = threadIdx.x % 2 * 4;
    int b_k = threadIdx.x / 32, b_column = threadIdx.x % 32 * 4;

    float accumulators[each][each] = {};
    for (int64_t start = 0; start < p.k; start += depth) {
        float4 four = load_four(p.a, p.m, p.k, tile.row + a_row, start + a_k);
        *(float4 *)&b_tile[b_k][b_column] =
            load_four(p.b, p.k, p.n, start + b_k, tile.column + b_column);
        a_tile[a_k][a_row] = four.x;
        a_tile[a_k + 1][a_row] = four.y;
        a_tile[a_k + 2][a_row] = four.z;
        a_tile[a_k + 3][a_row] = four.w;
        __syncthreads();

        for (int k = 0; k < depth; k++) {
            __align__(16) float a[each], b[each];
            for (int half = 0; half < 2; half++) {
                *(float4 *)&a[4 * half] = *(float4 *)&a_tile[k][y + 64 * half];
                *(float4 *)&b[4 * half] = *(float4 *)&b_tile[k][x + 64 * half];
            }
            for (int i = 0; i < each; i++)
                for (int j = 0; j < each; j++)
                    accumulators[i][j] += a[i] * b[j];
        }
        __syncthreads();
    }

#pragma unroll
    for (int i = 0; i < each; i++)
#pragma unroll
        for (int half = 0; half < 2; half++)
            store_four(p, tile.row + y + i / 4 * 64 + i % 4, tile.column + x + 64 * half,
                       &accumulators[i][4 * half]);
}
