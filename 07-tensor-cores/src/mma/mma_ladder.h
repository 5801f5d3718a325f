// The tensor-core ladder on CUDA: one table, which drives the engine, the tests and the benchmarks.
#pragma once

#include "backend/cuda_backend.h"
#include "gpu/split.h"
#include "mma/arguments.h"

// A kernel, whose name goes on with the precision's, and the tile of C that a block computes.
typedef struct gr_mma_tiling {
    const char *kernel;
    int rows, columns;
} gr_mma_tiling;

enum { GR_MMA_TILINGS = 3 };
enum { GR_MMA_LONGEST = 1 << 30 }; // the kernels count lines, tiles and a line's bytes in 32 bits

typedef struct gr_mma_rung {
    const char *name;
    const unsigned char *turing_ptx, *ptx; // for sm_75, if it runs there, and for later GPUs
    const char *file;                      // of its source
    gr_mma_tiling tilings[GR_MMA_TILINGS]; // each product takes the cheapest
    int threads, shared_bytes;             // dynamic shared memory
    bool whole_fragments;                  // it has no guards on A and B
    bool transposes;                       // it reads halves that are not K-major
    bool splits;                           // it splits k where there are too few tiles
    bool hopper;                           // it needs tensor maps, and its blocks stay
    bool clusters;                         // no card has run it yet, so the engine does not
} gr_mma_rung;

extern const gr_mma_rung gr_mma_ladder[];
extern const int gr_mma_ladder_length;

// Why the rung cannot multiply inputs of that precision on this device, or NULL if it can.
const char *gr_mma_obstacle(const gr_cuda_device *device, const gr_mma_rung *rung,
                            gr_precision precision);

// The highest rung that can, but for one with clusters. NULL if there is none.
const gr_mma_rung *gr_mma_best_rung(const gr_cuda_device *device, gr_precision precision);

// ---- mma_operands.c

// What the rungs read at that precision. A tf32 is stored as an f32.
gr_dtype gr_mma_dtype(gr_precision precision);

// A or B as the kernels take it. Its start is 0 if the rung cannot read it where it lies.
gr_mma_operand gr_mma_operand_of(const gr_mma_rung *rung, const gr_gpu_product *p, int which);

// Halves are packed only if their strides do not suit the rung. An f32 always is, to be rounded.
bool gr_mma_must_pack(const gr_mma_rung *rung, const gr_gpu_product *p, int which);

// The strides of a packed A or B: K-major, and padded to whole fragments.
gr_gpu_matrix gr_mma_packed(const gr_gpu_product *p, int which, gr_precision precision);

// Queues the packing of A or B, which holds the precision's own type, or f32 to be rounded to it.
// The buffer is the caller's to release, even if this fails.
bool gr_mma_pack(gr_cuda_device *device, const gr_gpu_product *p, int which, gr_precision precision,
                 gr_gpu_matrix *packed, gr_error *error);

// ---- mma_launch.c. C is not empty.

typedef struct gr_mma_plan {
    const gr_mma_tiling *tiling;
    gr_gpu_split split;
} gr_mma_plan;

// For operands of the precision's gr_mma_dtype.
gr_mma_plan gr_mma_plan_product(const gr_cuda_device *device, const gr_mma_rung *rung,
                                const gr_gpu_product *p);

// Queues the product of two operands that the rung can read where they lie.
bool gr_mma_launch(gr_cuda_device *device, const gr_mma_rung *rung, const gr_gpu_product *p,
                   gr_precision precision, gr_error *error);

// Packs what it must and launches, for any sizes, strides and batch.
bool gr_mma_multiply(gr_cuda_device *device, const gr_mma_rung *rung, gr_gpu_product p,
                     gr_precision precision, gr_error *error);
