// The shapes of the blocks that compute attention on tensor cores. The host includes this too.
//
// In every pass a block keeps some rows of its *own*, and streams the rows of the *other* side past
// them, a step at a time. It owns queries and streams keys, except in the pass that gives the
// gradients of the keys and values, which does the reverse.
#pragma once

#ifdef __CUDACC__
#define GR_ON_BOTH_SIDES __host__ __device__ constexpr
#else
#define GR_ON_BOTH_SIDES static inline
#endif

typedef enum gr_block_job { GR_FORWARD_JOB, GR_QUERY_GRAD_JOB, GR_KEY_GRAD_JOB } gr_block_job;
typedef enum gr_generation { GR_TURING, GR_AMPERE, GR_HOPPER } gr_generation;

// A head is padded with zeros to one of these sizes, in shared memory.
enum { GR_NARROW_HEAD = 64, GR_WIDE_HEAD = 128 };

typedef struct gr_block_shape {
    int warps, slabs; // each warp owns that many slabs of 16 rows
    int step;         // rows of the other side
    int blocks;       // that share a multiprocessor, which limits a thread's registers

    int rows, stages;
    int bias_pitch; // in floats, from one query's row of a mask's tile to the next
    // Shared memory holds the block's own tiles, the stages, and last the tile of a mask.
    int own_bytes, stage_bytes, bias_bytes;
} gr_block_shape;

GR_ON_BOTH_SIDES gr_block_shape gr_block_shape_of(gr_generation generation, gr_block_job job,
                                                  int head) {
    // Warps, slabs, step and blocks, for a narrow head and a wide one. Each is about the largest
    // that spills no register, and that fits the shared memory of a T4, an RTX 4060 or an H100.
    // clang-format off
    const int table[3][3][2][4] = {
        //  forward                          query_grad                       key_grad
        {{{4, 1, 64, 2}, {4, 1, 32, 2}}, {{4, 1, 64, 2}, {4, 1, 32, 2}}, {{4, 1, 64, 2}, {4, 1, 32, 2}}},
        {{{4, 2, 64, 2}, {4, 2, 32, 2}}, {{4, 2, 32, 2}, {4, 1, 32, 2}}, {{4, 1, 64, 2}, {4, 1, 32, 2}}},
        {{{8, 1, 64, 2}, {8, 1, 64, 2}}, {{8, 1, 64, 2}, {4, 1, 64, 2}}, {{4, 1, 64, 3}, {4, 1, 64, 2}}},
    };
    // clang-format on
    const int *chosen = table[generation][job][head == GR_WIDE_HEAD];
    int rows = chosen[0] * chosen[1] * 16, step = chosen[2], row_bytes = 2 * head;
    int owns_keys = job == GR_KEY_GRAD_JOB;
    int bias_pitch = owns_keys ? rows + 4 : step + 8; // padded against bank conflicts
    gr_block_shape shape = {
        chosen[0],
        chosen[1],
        step,
        chosen[3],
        rows,
        generation == GR_TURING ? 1 : 2, // it cannot copy in the background
        bias_pitch,
        (job == GR_FORWARD_JOB ? 1 : 2) * rows * row_bytes,
        2 * step * row_bytes + (owns_keys ? 1024 : 0), // with two sums for each query
        (owns_keys ? step : rows) * bias_pitch * 4,
    };
    return shape;
}
