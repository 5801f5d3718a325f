// What the tensor-core kernels are given, and their tile sizes. The host includes this too.
//
// Every kernel reads A and B the same way: as lines that run along k, A's rows and B's columns.
// Depth is counted in bytes. One instruction takes 32 bytes of each line, which is 16 halves or 8
// tf32s, so the precisions differ in that instruction and in nothing else.
#pragma once

#include "gemm/problem.h"

enum {
    GR_CHUNK_BYTES = 16, // what a thread loads at once
    GR_STEP_BYTES = 32,  // the depth of one instruction
    GR_TILE_BYTES = 128, // the depth of a tile in shared memory
    GR_FRAGMENT_SIDE = 16,

    GR_WMMA_SIDE = 32, // four warps, each with one fragment
    GR_WMMA_THREADS = 128,
    GR_MMA_SIDE = 128, // eight warps, each with 64 × 32 results
    GR_MMA_THREADS = 256,
    GR_MMA_STAGES = 3, // 96 KiB: a fourth would not fit an RTX 4060

    GR_WGMMA_ROWS = 128,
    GR_WGMMA_WIDE = 256,
    GR_WGMMA_NARROW = 64,
    GR_WGMMA_THREADS = 288,          // two warpgroups and one warp
    GR_WGMMA_RING_BYTES = 192 << 10, // of tiles
    GR_WGMMA_SPARE_BYTES = 2 << 10,  // for aligning them, and for the barriers

    GR_MMA_PACK_SIDE = 32, // lines, and 32-bit words of each
    GR_MMA_PACK_THREADS = 256,
};

// Everything is a multiple of 16 bytes.
typedef struct gr_mma_operand {
    GR_DEVICE_POINTER(char) start;
    int64_t lines, pitch, item_pitch;
} gr_mma_operand;

typedef struct gr_mma_job {
    // A and B again, as the CUtensorMaps of Hopper's copy engine.
    __attribute__((aligned(64))) unsigned char maps[2][128];
    gr_mma_operand operands[2];
    int depth;         // in bytes
    gr_cuda_product p; // the sizes, the batch and C
} gr_mma_job;

// Rounds an operand of any type and strides into lines. The target's padding is filled with zeros.
typedef struct gr_mma_packing {
    gr_cuda_batch batch;
    gr_cuda_operand source;
    int64_t lines, k;
    gr_dtype dtype;
    gr_precision precision;
    gr_mma_operand target;
} gr_mma_packing;
