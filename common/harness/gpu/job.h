// Ladder jobs on a GPU. The harness puts the arrays on the device between guards, checks them
// afterwards, and takes the times. An array is aligned on the device as it is on the host, within a
// cache line. Fetching fails if a guard or an input has changed.
#pragma once

#include "harness/gpu/ladder.h"
#include "harness/stage.h"

// A device that a stage has opened for its ladders.
typedef struct gr_gpu {
    const void *owner;
    gr_gpu_device *device;
    void *blas; // the handle of the vendor's library, once that has been used
} gr_gpu;

typedef gr_gpu_device *gr_gpu_opener(const char *name, gr_error *error);

// Each owner gets a device of its own. Opening one and compiling its kernels are slow, so it stays
// open until the process ends. On CUDA that keeps the context alive for the engine's workloads too.
gr_gpu *gr_gpu_named(const void *owner, gr_gpu_opener *open, const char *name, gr_error *error);

// Queues one run of a rung, on a dense product whose C is not empty.
typedef bool gr_gpu_gemm(gr_gpu *gpu, int rung, const gr_gpu_product *product, gr_error *error);

// Makes the buffer that the rung gets in place of A or B, or leaves it NULL. It runs once and is
// not timed. The job releases the buffer.
typedef bool gr_gpu_convert(gr_gpu *gpu, int rung, const gr_gpu_product *product, int which,
                            gr_gpu_buffer **converted, gr_error *error);

typedef bool gr_gpu_reduce(gr_gpu *gpu, int rung, gr_gpu_span values, gr_gpu_span output,
                           gr_error *error);

// `convert` may be NULL.
gr_job *gr_gpu_gemm_job(gr_gpu *gpu, gr_gpu_gemm *gemm, gr_gpu_convert *convert, int rung,
                        const gr_gemm_problem *problem, gr_error *error);
gr_job *gr_gpu_reduce_job(gr_gpu *gpu, gr_gpu_reduce *reduce, int rung, bool is_baseline,
                          const gr_reduce_problem *problem, gr_error *error);

// The rung sees tensors of `dtype`. If that is not f32, `engine` converts them, off the clock.
gr_job *gr_gpu_attention_job(gr_gpu *gpu, const gr_gpu_kernels *engine,
                             const gr_gpu_attention_rung *rung, gr_dtype dtype,
                             const gr_attention_problem *problem, gr_error *error);
