// From the accumulators of mma.sync or wgmma to C, in whole lines.
//
// A fragment gives a row only 8 columns, which as halves are half a sector. So a warp lays eight
// fragments side by side in shared memory, as a strip of 16 × 64, and reads that back along its
// rows.
#pragma once

#include "gemm/product.cuh"
#include "mma/mma_sync.cuh"

constexpr int STRIP_ROWS = 16, STRIP_COLUMNS = 64;
constexpr int STRIP_ACCUMULATORS = STRIP_ROWS * STRIP_COLUMNS / 32; // in each lane

struct strip {
    alignas(16) float sums[STRIP_ROWS][STRIP_COLUMNS];

    // Swizzled, so that four rows of a fragment fill the 32 banks.
    __device__ float *at(unsigned row, unsigned column) {
        return &sums[row][column ^ row % 4 * 8];
    }
};

// Sixteen lanes take a row, four columns each. Of halves, that is one line of 128 bytes.
__device__ inline void store_whole_strip(const output &c, int row, int column, strip &s) {
    unsigned y = threadIdx.x % 32 / 16, x = threadIdx.x % 16 * 4;
    alignas(16) float runs[STRIP_ROWS / 2][4];
#pragma unroll
    for (int i = 0; i < STRIP_ROWS / 2; i++)
        *(float4 *)runs[i] = *(float4 *)s.at(y + 2 * i, x);
    c.store_runs(row + y, 2, column + x, runs);
}

// At an edge of C, or if C has no vectors, neighbouring lanes take neighbouring elements.
__device__ inline void store_ragged_strip(const output &c, int row, int column, strip &s) {
    unsigned count = min(STRIP_ROWS, (int)c.p.m - row) * STRIP_COLUMNS;
#pragma unroll 1
    for (unsigned i = threadIdx.x % 32; i < count; i += 32) {
        unsigned y = i / STRIP_COLUMNS, x = i % STRIP_COLUMNS;
        c.store(row + y, column + x, *s.at(y, x));
    }
}

// In assembly, or the compiler would merge the cases below into one that indexes the accumulators.
__device__ inline void store_shared(float *target, float first, float second) {
    asm volatile("st.shared.v2.f32 [%0], {%1, %2};" ::"r"(shared_address(target)), "f"(first),
                 "f"(second)
                 : "memory");
}

// Of each fragment, a lane has two neighbours in one row, and the two that are 8 rows below.
__device__ inline void fill_strip(strip &s, const float *own) {
    unsigned y = threadIdx.x % 32 / 4, x = threadIdx.x % 4 * 2;
#pragma unroll
    for (int i = 0; i < STRIP_ACCUMULATORS; i += 2)
        store_shared(s.at(y + i / 2 % 2 * 8, x + i / 4 * 8), own[i], own[i + 1]);
}

// Stores a warp's accumulators, whose strips go down C or else across it. `s` is the warp's own.
template <bool DOWN, typename Array>
__device__ void store_strips(const output &c, int row, int column, const Array &accumulators,
                             strip &s) {
    constexpr int STRIPS = sizeof accumulators / sizeof(float[STRIP_ACCUMULATORS]);
#pragma unroll 1
    for (int n = 0; n < STRIPS && row < c.p.m && column < c.p.n; n++) {
#pragma unroll
        for (int known = 0; known < STRIPS; known++) // registers cannot be indexed by n
            if (known == n)
                fill_strip(s, (const float *)accumulators + known * STRIP_ACCUMULATORS);
        __syncwarp();
        if (c.p.c_takes_vectors && row + STRIP_ROWS <= c.p.m && column + STRIP_COLUMNS <= c.p.n)
            store_whole_strip(c, row, column, s);
        else
            store_ragged_strip(c, row, column, s);
        __syncwarp();
        DOWN ? row += STRIP_ROWS : column += STRIP_COLUMNS;
    }
}
