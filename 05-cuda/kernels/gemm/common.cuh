// What the lower rungs share.
#pragma once

#include "gemm/problem.h"
#include "gemm/tiles.h"

struct corner {
    int64_t row, column;
};

// Where this block's tile of C starts. The grid has one axis, because y and z stop at 65,535.
__device__ inline corner tile_corner(const gr_cuda_gemm &p, int side) {
    unsigned across = (p.n + side - 1) / side;
    return {(int64_t)(blockIdx.x / across) * side, (int64_t)(blockIdx.x % across) * side};
}

// Zero outside the matrix, so that a tile which hangs over the edge adds nothing.
__device__ inline float load(const float *matrix, int64_t rows, int64_t columns, int64_t row,
                             int64_t column) {
    return row < rows && column < columns ? matrix[row * columns + column] : 0;
}

__device__ inline void store(const gr_cuda_gemm &p, int64_t row, int64_t column, float sum) {
    if (row >= p.m || column >= p.n)
        return;
    float *c = p.c + row * p.n + column;
    *c = p.beta == 0 ? p.alpha * sum : p.alpha * sum + p.beta * *c;
}
