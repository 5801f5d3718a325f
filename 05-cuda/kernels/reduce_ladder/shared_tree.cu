// A block adds half its values to the rest, again and again, in shared memory. One thread adds what
// is left.
#include "reduce_ladder/problem.h"

extern "C" __global__ void sum_shared_tree(gr_cuda_sum p) {
    __shared__ float sums[GR_SUM_THREADS];
    int64_t i = (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
    sums[threadIdx.x] = i < p.count ? p.values[i] : 0;

    // The threads still at work are neighbours, so whole warps fall idle and no two share a bank.
    for (unsigned half = GR_SUM_THREADS / 2; half > 0; half /= 2) {
        __syncthreads(); // the last step is complete
        if (threadIdx.x < half)
            sums[threadIdx.x] += sums[threadIdx.x + half];
    }
    if (threadIdx.x == 0)
        atomicAdd(p.total, sums[0]);
}
