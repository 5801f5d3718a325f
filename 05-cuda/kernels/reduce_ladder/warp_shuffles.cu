// Only as many threads as the device can hold. Each adds up many values, four to a load, and then
// the tree runs once, in registers: a shuffle reads another lane's, and needs no barrier.
#include "reduce_ladder/problem.h"

constexpr int lanes = 32, warps = GR_SUM_THREADS / lanes;

// Lane 0 gets the sum of all lanes.
__device__ inline float warp_sum(float sum) {
    for (int half = lanes / 2; half > 0; half /= 2)
        sum += __shfl_down_sync(0xffffffff, sum, half);
    return sum;
}

__device__ inline float thread_sum(const gr_cuda_sum &p) {
    int64_t thread = (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
    int64_t threads = (int64_t)gridDim.x * blockDim.x;

    // A float4 must lie on a multiple of 16 bytes, so up to three values at each end go singly.
    int64_t head = min(p.count, (int64_t)(-(uintptr_t)p.values % 16 / sizeof(float)));
    int64_t vectors = (p.count - head) / 4, tail = head + 4 * vectors;
    float sum = thread < head ? p.values[thread] : 0;
    if (tail + thread < p.count)
        sum += p.values[tail + thread];

    const float4 *body = reinterpret_cast<const float4 *>(p.values + head);
    for (int64_t i = thread; i < vectors; i += threads) {
        float4 four = body[i];
        sum += (four.x + four.y) + (four.z + four.w);
    }
    return sum;
}

extern "C" __global__ void sum_warp_shuffles(gr_cuda_sum p) {
    __shared__ float sums[warps];
    int warp = threadIdx.x / lanes, lane = threadIdx.x % lanes;
    float sum = warp_sum(thread_sum(p));
    if (lane == 0)
        sums[warp] = sum;
    __syncthreads();

    if (warp == 0)
        sum = warp_sum(lane < warps ? sums[lane] : 0);
    if (threadIdx.x == 0)
        atomicAdd(p.total, sum);
}
