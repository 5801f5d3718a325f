// The reduction ladder: one table, which drives the tests, the benchmarks and the lesson.
#pragma once

#include "cuda/device.h"
#include "reduce_ladder/problem.h"

typedef struct gr_cuda_reduce_rung {
    const char *name;
    gr_cuda_kernel kernel;
    bool loops; // its threads stride over the array; otherwise each takes one value
} gr_cuda_reduce_rung;

extern const gr_cuda_reduce_rung gr_cuda_reduce_ladder[];
extern const int gr_cuda_reduce_ladder_length;

// Queues the sum of any number of floats, at any alignment. Blocks add their parts in the order in
// which they finish, so the last bits may differ from run to run.
bool gr_cuda_run_reduce_rung(gr_cuda_device *device, const gr_cuda_reduce_rung *rung,
                             gr_cuda_sum problem, gr_error *error);
