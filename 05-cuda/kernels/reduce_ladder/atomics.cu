// One thread for each value. They all add to one address, so they take turns.
#include "reduce_ladder/problem.h"

extern "C" __global__ void sum_atomics(gr_cuda_sum p) {
    int64_t i = (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < p.count)
        atomicAdd(p.total, p.values[i]);
}
