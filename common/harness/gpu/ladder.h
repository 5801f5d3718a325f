// The GEMM, reduction and attention ladders of a GPU API: three tables, which drive the tests, the
// benchmarks and the lesson. The host side of their rungs is written once, here.
#pragma once

#include "gpu/kernels.h"

typedef struct gr_gpu_gemm_rung {
    const char *name;
    gr_gpu_tiling tiling; // below the top, a rung is one kernel
    gr_gpu_path path;     // at the top, the engine chooses among its own
} gr_gpu_gemm_rung;

typedef struct gr_gpu_reduce_rung {
    const char *name;
    const gr_gpu_kernel *kernel;
    int64_t values_per_group;
    // A pass leaves this many sums for each group, and the next pass adds those up. With 0, every
    // group adds to the total atomically, and one pass is enough.
    int64_t sums_per_group;
    bool reads_vectors;
} gr_gpu_reduce_rung;

// Its arrays are the values and then the sums.
typedef struct gr_gpu_sum_pass {
    gr_gpu_work work;
    int64_t count, sum_count;
} gr_gpu_sum_pass;

typedef struct gr_gpu_attention_rung {
    const char *name;
    const gr_attention_kernels *kernels; // NULL for the rung that is composed of primitives
} gr_gpu_attention_rung;

typedef struct gr_gpu_ladders {
    const gr_gpu_kernels *kernels; // the engine's
    const gr_gpu_gemm_rung *gemm;
    const gr_gpu_reduce_rung *reduce;
    const gr_gpu_attention_rung *attention;
    int gemm_length, reduce_length, attention_length;
    // Each lays out the arguments as the rungs' kernels take them, and dispatches the work.
    bool (*dispatch_gemm)(gr_gpu_device *device, gr_gpu_work work, const gr_gpu_product *product,
                          gr_error *error);
    bool (*dispatch_sum)(gr_gpu_device *device, const gr_gpu_reduce_rung *rung,
                         gr_gpu_sum_pass pass, gr_error *error);
} gr_gpu_ladders;

// Queues a dense product whose C is not empty.
bool gr_gpu_run_gemm_rung(gr_gpu_device *device, const gr_gpu_ladders *ladders, int rung,
                          const gr_gpu_product *product, gr_error *error);

// Queues the sum of any number of floats, at any alignment.
bool gr_gpu_run_reduce_rung(gr_gpu_device *device, const gr_gpu_ladders *ladders, int rung,
                            gr_gpu_span values, gr_gpu_span total, gr_error *error);

// Queues attention, forward, causal from the start, on dense tensors with as many keys as queries.
// `engine` packs and composes for the rung.
bool gr_gpu_run_attention_rung(gr_gpu_device *device, const gr_gpu_kernels *engine,
                               const gr_gpu_attention_rung *rung, const gr_attention_work *work,
                               gr_error *error);
bool gr_gpu_compose_attention(gr_gpu_device *device, const gr_gpu_kernels *kernels,
                              const gr_attention_work *work, gr_error *error);
