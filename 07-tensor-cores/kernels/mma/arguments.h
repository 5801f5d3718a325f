// What the tensor-core kernels are given, and their tile sizes. The host includes this too.
//
// An operand lies in memory as lines of neighbours. If it is K-major, a line is a row of A or a
// column of B. Otherwise it is MN-major, and a line is one k of all those rows or columns.
// Depth is counted in bytes. One instruction takes 32 bytes of k, which is 16 halves or 8 tf32s, so
// the precisions differ in that instruction and in nothing else.
#pragma once

#include "gemm/problem.h"

enum {
    GR_CHUNK_BYTES = 16, // what a thread loads at once
    GR_STEP_BYTES = 32,  // the depth of one instruction
    GR_TILE_BYTES = 128, // the depth of a tile in shared memory
    GR_BOX_LINES = 64,   // a tile is made of boxes, of so many lines of GR_TILE_BYTES
    GR_FRAGMENT_SIDE = 16,

    GR_WMMA_SIDE = 32, // four warps, each with one fragment
    GR_WMMA_THREADS = 128,
    GR_MMA_SIDE = 128, // eight warps, each with 32 × 64 results
    GR_MMA_THREADS = 256,
    GR_MMA_STAGES = 3, // 96 KiB: a fourth would not fit an RTX 4060

    GR_WGMMA_ROWS = 128,
    GR_WGMMA_THREADS = 384,          // three warpgroups
    GR_WGMMA_CLUSTER = 2,            // blocks, in the rung that has clusters
    GR_WGMMA_RING_BYTES = 192 << 10, // of tiles
    GR_WGMMA_STRIP_BYTES = 32 << 10, // of results on their way out
    GR_WGMMA_SPARE_BYTES = 2 << 10,  // for aligning those, and for the barriers

    GR_MMA_PACK_SIDE = 32, // lines, and 32-bit words of each
    GR_MMA_PACK_THREADS = 256,
    GR_MMA_SUM_THREADS = 64, // that add the parts of a split k, each for four columns
};

// The start and the pitches are multiples of 16 bytes. A line may end anywhere.
typedef struct gr_mma_operand {
    GR_DEVICE_POINTER(char) start;
    int64_t pitch, item_pitch;
    int lines, line_bytes;
    int k_major; // as tf32 always is
} gr_mma_operand;

typedef struct gr_mma_arguments {
    // A and B again, as the CUtensorMaps of Hopper's copy engine.
    __attribute__((aligned(64))) unsigned char maps[2][128];
    gr_mma_operand operands[2];
    int depth;         // in bytes: all of k, or each part of it if it is split
    unsigned items;    // in the batch of A and B. C's has so many for each part.
    gr_cuda_product p; // the sizes, the batch and C
} gr_mma_arguments;

// Rounds an operand of any type and strides into K-major lines. The target's padding is filled with
// zeros.
typedef struct gr_mma_packing {
    gr_gpu_batch batch;
    gr_cuda_operand source;
    int64_t lines, k;
    gr_dtype dtype;
    gr_precision precision;
    gr_mma_operand target;
} gr_mma_packing;
