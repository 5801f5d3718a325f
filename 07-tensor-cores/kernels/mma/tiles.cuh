// What every rung shares: which tile of C a block has, and the way to A and B.
#pragma once

#include "gemm/product.cuh"
#include "mma/arguments.h"
#include "mma/mma_sync.cuh"

enum { A, B };

struct tile {
    unsigned item, operand_item; // of C's batch, and of A's and B's
    int first[2];                // its first row and column
    int first_byte;              // of its part of k
};

__device__ inline unsigned tiles_along(int64_t length, int side) {
    return (length + side - 1) / side;
}

// Tiles are numbered column by column within bands of 8 rows. Then the blocks that run together
// cover a squarish patch of C, and find each other's lines in the L2 cache.
__device__ inline tile find_tile(const gr_mma_arguments &arguments, unsigned number, int rows,
                                 int columns) {
    constexpr unsigned BAND = 8;
    unsigned down = tiles_along(arguments.p.m, rows), across = tiles_along(arguments.p.n, columns);
    unsigned item = number / (down * across), place = number % (down * across);
    unsigned top = place / (BAND * across) * BAND;
    unsigned height = min(BAND, down - top), within = place - top * across;
    return {item,
            item % arguments.items,
            {(int)(top + within % height) * rows, (int)(within / height) * columns},
            (int)(item / arguments.items) * arguments.depth};
}

struct corner {
    int line, byte;
};

// Where in its operand a box starts. Of halves, a box is a square: 64 rows of A or columns of B, by
// 64 k. So it is copied in the same way whichever of the two lies along its lines.
__device__ inline corner find_box(const gr_mma_arguments &arguments, const tile &t, int which,
                                  int box, int depth) {
    int side = t.first[which] + box * GR_BOX_LINES, byte = t.first_byte + depth;
    return arguments.operands[which].k_major ? corner{side, byte} : corner{byte / 2, side * 2};
}

// Only its first `bytes` are inside the matrix. If none are, the source is NULL.
struct found_chunk {
    const char *source;
    int bytes;
};

// A chunk of one of the lines of the tile that is `depth` bytes along k.
__device__ inline found_chunk find_chunk(const gr_mma_arguments &arguments, const tile &t,
                                         int which, int depth, unsigned line, int chunk) {
    const gr_mma_operand &x = arguments.operands[which];
    corner at = find_box(arguments, t, which, line / GR_BOX_LINES, depth);
    at.line += line % GR_BOX_LINES;
    at.byte += chunk * GR_CHUNK_BYTES;
    bool inside = at.line < x.lines && at.byte < x.line_bytes;
    const char *source = x.start + t.operand_item * x.item_pitch + at.line * x.pitch + at.byte;
    return {inside ? source : nullptr, inside ? min(x.line_bytes - at.byte, GR_CHUNK_BYTES) : 0};
}

constexpr int LINE_CHUNKS = GR_TILE_BYTES / GR_CHUNK_BYTES;

// Shares out the chunks of a block's two tiles, and calls copy(which, line, chunk) for this
// thread's.
template <typename Copy> __device__ void for_each_chunk(Copy copy) {
    __builtin_assume(threadIdx.x < GR_MMA_THREADS);
#pragma unroll
    for (int which = A; which <= B; which++)
#pragma unroll
        for (int line = 0; line < GR_MMA_SIDE; line += GR_MMA_THREADS / LINE_CHUNKS)
            copy(which, line + threadIdx.x / LINE_CHUNKS, threadIdx.x % LINE_CHUNKS);
}

// Lines of 128 bytes would all start in the same bank, so each gets a spare chunk.
using padded_tiles = uint4[2][GR_MMA_SIDE][LINE_CHUNKS + 1];

__device__ inline void load_tiles(padded_tiles &tiles, const gr_mma_arguments &arguments,
                                  const tile &t, int depth) {
    for_each_chunk([&](int which, int line, int chunk) {
        found_chunk x = find_chunk(arguments, t, which, depth, line, chunk);
        tiles[which][line][chunk] =
            x.bytes == GR_CHUNK_BYTES ? __ldg((const uint4 *)x.source) : uint4{};
    });
    // A line may end inside a chunk. What follows it is no part of the matrix, and may be NaN.
    if ((arguments.operands[A].line_bytes | arguments.operands[B].line_bytes) % GR_CHUNK_BYTES)
        for_each_chunk([&](int which, int line, int chunk) {
            found_chunk x = find_chunk(arguments, t, which, depth, line, chunk);
#pragma unroll 1
            for (int i = 0; i < x.bytes % GR_CHUNK_BYTES / 2; i++)
                ((uint16_t *)&tiles[which][line][chunk])[i] = ((const uint16_t *)x.source)[i];
        });
}

// The eight warps stand four down and two across.
constexpr int WARP_ROWS = 32, WARP_COLUMNS = 64;

__device__ inline int warp_row() {
    return threadIdx.x / 32 / 2 * WARP_ROWS;
}

__device__ inline int warp_column() {
    return threadIdx.x / 32 % 2 * WARP_COLUMNS;
}

template <bool A_K_MAJOR, bool B_K_MAJOR> struct layouts {};

// An instruction has the layouts in its name. So this calls use(layouts<...>), which is compiled
// once for each way that A and B may lie.
template <gr_precision PRECISION, typename Use>
__device__ void with_layouts(const gr_mma_arguments &arguments, Use use) {
    if constexpr (PRECISION == GR_PRECISION_TF32)
        use(layouts<true, true>{});
    else if (arguments.operands[A].k_major)
        arguments.operands[B].k_major ? use(layouts<true, true>{}) : use(layouts<true, false>{});
    else
        arguments.operands[B].k_major ? use(layouts<false, true>{}) : use(layouts<false, false>{});
}

#ifndef GR_MMA_ATTRIBUTES
#define GR_MMA_ATTRIBUTES
#endif

// GR_MMA_KERNELS(name, threads, function, more template arguments) makes name_f16, and where the
// architecture has them, name_bf16 and name_tf32.
#define GR_MMA_KERNEL(name, precision, threads, function, ...)                       \
    extern "C" __global__ GR_MMA_ATTRIBUTES __launch_bounds__(threads, 1) void name( \
        const __grid_constant__ gr_mma_arguments arguments) {                        \
        if constexpr (GR_IS_WANTED(#name))                                           \
            function<precision, ##__VA_ARGS__>(arguments);                           \
    }

#if __CUDA_ARCH__ >= 800
#define GR_MMA_KERNELS(name, ...)                              \
    GR_MMA_KERNEL(name##_f16, GR_PRECISION_F16, __VA_ARGS__)   \
    GR_MMA_KERNEL(name##_bf16, GR_PRECISION_BF16, __VA_ARGS__) \
    GR_MMA_KERNEL(name##_tf32, GR_PRECISION_TF32, __VA_ARGS__)
#else
#define GR_MMA_KERNELS(name, ...) GR_MMA_KERNEL(name##_f16, GR_PRECISION_F16, __VA_ARGS__)
#endif
