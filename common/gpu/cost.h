// A system resets a GPU that spends about 2 s on one submission. So each command comes with an
// estimate of its cost, counted in arithmetic operations, and a submission has a budget.
//
// The figures suit a slow integrated GPU: 40 billion operations and 5 GB a second.
#pragma once

#include <stdint.h>

enum {
    GR_GPU_BYTE_COST = 8, // to read or write one
    // For a thread to find an element, or a vector of four, in each of a few arrays, and compute
    // with it. That moves about a cache line.
    GR_GPU_ELEMENT_COST = 64 * GR_GPU_BYTE_COST,
};

// 0.43 s at those rates.
#define GR_GPU_SMALLEST_BUDGET (INT64_C(1) << 34)

// An API does not tell how fast a card is, but speed grows with memory: a discrete card gets this
// for each GiB.
#define GR_GPU_BUDGET_PER_GIB (INT64_C(1) << 35)

// A group that computes a tile of a product reads a row of A for each of the tile's rows, and a
// column of B for each of its columns. Then it stores the tile.
static inline int64_t gr_gpu_tile_cost(int64_t rows, int64_t columns, int64_t k) {
    int64_t bytes = (int64_t)sizeof(float) * ((rows + columns) * k + rows * columns);
    return 2 * rows * columns * k + GR_GPU_BYTE_COST * bytes;
}
