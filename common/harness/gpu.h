// Ladder jobs on a GPU. A stage supplies a few calls of its API, and the harness does the rest: it
// puts the arrays on the device between guards, checks them afterwards, and takes the times.
#pragma once

#include "harness/stage.h"

// ---- What the stage supplies. The device outlives its jobs, and works in the order of the calls.

typedef struct gr_gpu_array {
    void *buffer;  // the stage's own
    size_t offset; // in bytes
} gr_gpu_array;

typedef struct gr_gpu gr_gpu;
struct gr_gpu {
    void *(*allocate)(gr_gpu *gpu, size_t bytes, gr_error *error);
    void (*release)(gr_gpu *gpu, void *buffer);
    // Both are done with the host's memory when they return.
    bool (*upload)(gr_gpu *gpu, gr_gpu_array target, const void *source, size_t bytes,
                   gr_error *error);
    bool (*download)(gr_gpu *gpu, void *target, gr_gpu_array source, size_t bytes, gr_error *error);
    bool (*synchronize)(gr_gpu *gpu, gr_error *error);
    // The device's own clock, around the work that is queued between the two. Stopping waits.
    bool (*start_clock)(gr_gpu *gpu, gr_error *error);
    bool (*stop_clock)(gr_gpu *gpu, double *seconds, gr_error *error);

    // These queue one run of a rung. `arrays` stand for the problem's, in the problem's order.
    bool (*gemm)(gr_gpu *gpu, int rung, const gr_gemm_problem *problem, const gr_gpu_array *arrays,
                 gr_error *error);
    // Optional. Makes the buffers that `gemm` gets in place of A and B, or leaves them NULL. It
    // runs once and is not timed. The job releases them.
    bool (*convert)(gr_gpu *gpu, int rung, const gr_gemm_problem *problem,
                    const gr_gpu_array *arrays, void *converted[2], gr_error *error);
    bool (*reduce)(gr_gpu *gpu, int rung, const gr_reduce_problem *problem,
                   const gr_gpu_array *arrays, gr_error *error);
};

// ---- What it gets. An array is aligned on the device as it is on the host, within a cache line.
// Fetching fails if a guard or an input has changed.

gr_job *gr_gpu_gemm_job(gr_gpu *gpu, int rung, const gr_gemm_problem *problem, gr_error *error);
gr_job *gr_gpu_reduce_job(gr_gpu *gpu, int rung, bool yardstick, const gr_reduce_problem *problem,
                          gr_error *error);

// ---- What the benchmarks can ask of such a job

struct gr_meter {
    // Queues `runs` runs back to back, and gives the time of them all by the device's clock.
    bool (*time)(gr_meter *meter, int64_t runs, double *seconds, gr_error *error);
    // Sends the inputs again and brings the output back, timing each by the host's clock.
    bool (*time_transfers)(gr_meter *meter, double *upload, double *download, gr_error *error);
};
