// What every rung shares: which tile of C a block has, and the way to A, B and C.
#pragma once

#include "gemm/product.cuh"
#include "mma/job.h"

enum { A, B };

struct tile {
    unsigned item; // of the batch
    int first[2];  // its first row and column, which are lines of A and B
};

__device__ inline unsigned tiles_along(int64_t length, int side) {
    return (length + side - 1) / side;
}

// Tiles are numbered column by column within bands of 8 rows. Then the blocks that run together
// cover a squarish patch of C, and find each other's lines in the L2 cache.
__device__ inline tile find_tile(const gr_cuda_product &p, unsigned number, int rows, int columns) {
    constexpr unsigned BAND = 8;
    unsigned down = tiles_along(p.m, rows), across = tiles_along(p.n, columns);
    unsigned place = number % (down * across), top = place / (BAND * across) * BAND;
    unsigned height = min(BAND, down - top), within = place - top * across;
    return {number / (down * across),
            {(int)(top + within % height) * rows, (int)(within / height) * columns}};
}

// The chunk at `byte` of one of the tile's lines, or NULL if that is outside the matrix.
__device__ inline const char *find_chunk(const gr_mma_job &job, const tile &t, int which, int line,
                                         int byte) {
    const gr_mma_operand &x = job.operands[which];
    line += t.first[which];
    bool inside = line < x.lines && byte < job.depth;
    return inside ? x.start + t.item * x.item_pitch + line * x.pitch + byte : nullptr;
}

constexpr int LINE_CHUNKS = GR_TILE_BYTES / GR_CHUNK_BYTES;

// Shares out the chunks of a block's two tiles, and calls copy(which, line, chunk) for this
// thread's.
template <typename Copy> __device__ void for_each_chunk(Copy copy) {
#pragma unroll
    for (int which = A; which <= B; which++)
#pragma unroll
        for (int line = 0; line < GR_MMA_SIDE; line += GR_MMA_THREADS / LINE_CHUNKS)
            copy(which, line + threadIdx.x / LINE_CHUNKS, threadIdx.x % LINE_CHUNKS);
}

// Lines of 128 bytes would all start in the same bank, so each gets a spare chunk.
using padded_tiles = uint4[2][GR_MMA_SIDE][LINE_CHUNKS + 1];

__device__ inline void load_tiles(padded_tiles &tiles, const gr_mma_job &job, const tile &t,
                                  int start) {
    for_each_chunk([&](int which, int line, int chunk) {
        const char *source = find_chunk(job, t, which, line, start + chunk * GR_CHUNK_BYTES);
        tiles[which][line][chunk] = source ? __ldg((const uint4 *)source) : uint4{};
    });
}

// The eight warps stand two down and four across.
constexpr int WARP_ROWS = 64, WARP_COLUMNS = 32;

__device__ inline int warp_row() {
    return threadIdx.x / 32 / 4 * WARP_ROWS;
}

__device__ inline int warp_column() {
    return threadIdx.x / 32 % 4 * WARP_COLUMNS;
}

// Stores a 16 × 8 fragment of mma or wgmma. A lane has two neighbours in one row, and the two that
// are 8 rows below.
__device__ inline void store_fragment(const output &c, int row, int column, const float *sums) {
    row += threadIdx.x % 32 / 4;
    column += threadIdx.x % 4 * 2;
    c.store_pair(row, column, sums[0], sums[1]);
    c.store_pair(row + 8, column, sums[2], sums[3]);
}

__device__ inline unsigned shared_address(const void *pointer) {
    return __cvta_generic_to_shared(pointer);
}

// GR_MMA_KERNELS(name, threads, function, more template arguments) makes name_f16, and where the
// architecture has them, name_bf16 and name_tf32.
#define GR_MMA_KERNEL(name, precision, threads, function, ...)  \
    extern "C" __global__ __launch_bounds__(threads) void name( \
        const __grid_constant__ gr_mma_job job) {               \
        if constexpr (GR_IS_WANTED(#name))                      \
            function<precision, ##__VA_ARGS__>(job);            \
    }

#if __CUDA_ARCH__ >= 800
#define GR_MMA_KERNELS(name, ...)                              \
    GR_MMA_KERNEL(name##_f16, GR_PRECISION_F16, __VA_ARGS__)   \
    GR_MMA_KERNEL(name##_bf16, GR_PRECISION_BF16, __VA_ARGS__) \
    GR_MMA_KERNEL(name##_tf32, GR_PRECISION_TF32, __VA_ARGS__)
#else
#define GR_MMA_KERNELS(name, ...) GR_MMA_KERNEL(name##_f16, GR_PRECISION_F16, __VA_ARGS__)
#endif
