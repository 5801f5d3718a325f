// Rows of one head in shared memory, and their way in from a tensor and out to one.
#pragma once

#include "attention/fragment.cuh"
#include "mma/hopper.cuh"

// The rows of one head of one sample. Nothing past `count` rows or `size` elements is touched.
struct head_rows {
    char *start;
    int pitch; // in bytes
    int count, size;

    __device__ bool has(int row, int chunk) const {
        return row < count && chunk * 8 < size;
    }
    __device__ uint4 *at(int row, int chunk) const {
        return (uint4 *)(start + chunk * sizeof(uint4) + (int64_t)row * pitch);
    }
};

// Starts to copy 16 bytes, or to write zeros. Turing has no cp.async, and does it at once.
__device__ inline void fetch_chunk(uint4 *target, const uint4 *source, bool present) {
#if __CUDA_ARCH__ >= 800
    start_copy(target, source, present ? 16 : 0);
#else
    *target = present ? __ldg(source) : uint4{};
#endif
}

__device__ inline void fetch_float(float *target, const float *source, bool present) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;"
                 :
                 : "r"(shared_address(target)), "l"(source), "r"(present ? 4 : 0)
                 : "memory");
#else
    *target = present ? __ldg(source) : 0;
#endif
}

// After this, the block may read all that any of its threads has fetched.
__device__ inline void wait_for_tiles() {
#if __CUDA_ARCH__ >= 800
    commit_copies();
    wait_for_copies<0>();
#endif
#if __CUDA_ARCH__ >= 900
    fence_for_copies(); // wgmma reads shared memory by the copy engine's path
#endif
    __syncthreads();
}

// A tile is cut into panels of 64 columns, whose lines of 128 bytes are swizzled. That spares
// ldmatrix all bank conflicts, and it is a layout that wgmma can read.
template <int ROWS, int HEAD, int THREADS> struct head_tile {
    static constexpr int CHUNKS = HEAD / 8; // in a row
    uint4 panels[HEAD / 64][ROWS][8];

    // Of row first + row. The first is a multiple of 8, and so has no part in the swizzle.
    __device__ uint4 *chunk_at(int first, int row, int chunk) {
        return &panels[chunk / 8][row][chunk % 8 ^ row % 8] + first * 8;
    }

    // Calls visit(in the tile, in the tensor, whether the tensor has it) for this thread's chunks
    // of the rows from `first` on. Neighbouring threads take neighbouring chunks.
    template <typename Visit>
    __device__ void each_chunk(const head_rows &rows, int first, Visit visit) {
        unsigned row = threadIdx.x / CHUNKS, chunk = threadIdx.x % CHUNKS;
        char *start = (char *)rows.at(first + row, chunk);
        int rows_left = rows.has(first + row, chunk) ? rows.count - first - row : 0;
#pragma unroll
        for (int below = 0; below < ROWS; below += THREADS / CHUNKS)
            visit(chunk_at(below, row, chunk), (uint4 *)(start + (int64_t)below * rows.pitch),
                  below < rows_left);
    }

    // What the source lacks becomes zeros: the rest of a short head, and the rows past a length.
    __device__ void fetch(const head_rows &source, int first) {
        each_chunk(source, first, [](auto... chunk) { fetch_chunk(chunk...); });
    }

    // A quad has only 16 neighbouring bytes of a result, which is half a sector. So the results
    // pass through the tile, which nobody may still be reading, and leave it in whole rows.
    template <gr_precision PRECISION, int SLABS>
    __device__ void store(const head_rows &target, int first, const fragment<SLABS, HEAD> &x) {
        x.each_pair([&](int i, int r) {
            auto *words = (unsigned *)chunk_at(8 * r, x.row(0), i % x.PER_SLAB / 4);
            words[threadIdx.x % 4] = round_pair<PRECISION>(x.at[i], x.at[i + 1]);
        });
        __syncthreads();
        each_chunk(target, first, [](const uint4 *result, uint4 *place, bool present) {
            if (present)
                *place = *result;
        });
    }
};
