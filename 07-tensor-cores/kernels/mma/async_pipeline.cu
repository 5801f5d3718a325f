// The next two pairs of tiles are on their way while the warps work on this one. cp.async takes
// them from global to shared memory without a stop in registers.
#include "mma/mma_sync.cuh"

extern __shared__ uint4 stages[][2][GR_MMA_SIDE][LINE_CHUNKS];

// Swizzling does the work of padding, in no space: a chunk of eight lines in a row lies in eight
// different places, and so in all 32 banks.
__device__ inline uint4 *swizzled(int step, int which, int line, int chunk) {
    return &stages[step % GR_MMA_STAGES][which][line][chunk ^ line % 8];
}

// Starts one group of copies. Past the end it is empty, so that the waits can count on it.
__device__ inline void start_loading(const gr_mma_job &job, const tile &t, int step) {
    if (step * GR_TILE_BYTES < job.depth) {
        for_each_chunk([&](int which, int line, int chunk) {
            int byte = step * GR_TILE_BYTES + chunk * GR_CHUNK_BYTES;
            const char *source = find_chunk(job, t, which, line, byte);
            // What the source's length leaves of the 16 bytes is filled with zeros.
            asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                         :
                         : "r"(shared_address(swizzled(step, which, line, chunk))),
                           "l"(source ? source : job.operands[which].start), "r"(source ? 16 : 0)
                         : "memory");
        });
    }
    asm volatile("cp.async.commit_group;" ::: "memory");
}

template <gr_precision PRECISION> __device__ void multiply(const gr_mma_job &job) {
    constexpr int AHEAD = GR_MMA_STAGES - 1;
    tile t = find_tile(job.p, blockIdx.x, GR_MMA_SIDE, GR_MMA_SIDE);
    warp_sums<PRECISION> sums;
    for (int step = 0; step < AHEAD; step++)
        start_loading(job, t, step);
    for (int step = 0; step * GR_TILE_BYTES < job.depth; step++) {
        asm volatile("cp.async.wait_group %0;" ::"n"(AHEAD - 1) : "memory");
        // Now every thread's share of this step has come, and all have left the last step's stage.
        __syncthreads();
        start_loading(job, t, step + AHEAD);
        sums.add(
            [&](int which, int line, int chunk) { return swizzled(step, which, line, chunk); });
    }
    sums.store(job.p, t);
}

GR_MMA_KERNELS(async_pipeline, GR_MMA_THREADS, multiply)
