// The tensor-core ladder on CUDA: one table, which drives the engine, the tests and the benchmarks.
#pragma once

#include "gemm/product.h"
#include "mma/job.h"

// A kernel, whose name goes on with the precision's, and the tile of C that a block computes.
typedef struct gr_mma_tiling {
    const char *kernel;
    int rows, columns;
} gr_mma_tiling;

typedef struct gr_mma_rung {
    const char *name;
    const unsigned char *turing_ptx, *ptx; // for sm_75, if it runs there, and for later GPUs
    const char *file;                      // of its source
    gr_mma_tiling tiles, narrow_tiles;     // the second, if any, for products with few tiles
    int threads, shared_bytes;             // dynamic shared memory
    bool whole_fragments;                  // it has no guards on A and B
    bool hopper;                           // it needs tensor maps, and its blocks stay
} gr_mma_rung;

extern const gr_mma_rung gr_mma_ladder[];
extern const int gr_mma_ladder_length;

// Why the rung cannot multiply inputs of that precision on this device, or NULL if it can.
const char *gr_mma_obstacle(const gr_cuda_device *device, const gr_mma_rung *rung,
                            gr_precision precision);

// The highest rung that can, or NULL.
const gr_mma_rung *gr_mma_best_rung(const gr_cuda_device *device, gr_precision precision);

// ---- mma_operands.c

// A or B as the kernels read it, and the scratch memory that holds it unless it is read in place.
typedef struct gr_mma_input {
    gr_mma_operand operand;
    gr_cuda_buffer *scratch; // the caller's to release
} gr_mma_input;

int gr_mma_element_bytes(gr_precision precision);

// The layout of one packed matrix, which is padded to whole fragments.
gr_mma_operand gr_mma_packed(int64_t lines, int64_t k, gr_precision precision);

// Makes operand `which` of the product ready for the rung. It holds `dtype`: f32, which is rounded
// to `precision`, or that precision's own type.
bool gr_mma_prepare(gr_cuda_device *device, const gr_mma_rung *rung, const gr_cuda_product *p,
                    int which, gr_dtype dtype, gr_precision precision, gr_mma_input *input,
                    gr_error *error);

// ---- mma_launch.c. C is f32, and is not empty.

// Queues the product of two prepared operands.
bool gr_mma_launch(gr_cuda_device *device, const gr_mma_rung *rung, const gr_cuda_product *p,
                   const gr_mma_operand operands[2], gr_precision precision, gr_error *error);

// Prepares and launches, for any sizes, strides and batch.
bool gr_mma_multiply(gr_cuda_device *device, const gr_mma_rung *rung, gr_cuda_product p,
                     gr_dtype dtype, gr_precision precision, gr_error *error);
