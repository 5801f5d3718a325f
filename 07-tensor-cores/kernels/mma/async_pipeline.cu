// The next two pairs of tiles are on their way while the warps work on this one. cp.async takes
// them from global to shared memory without a stop in registers.
#include "mma/warp_tile.cuh"

extern __shared__ uint4 stages[][2][GR_MMA_SIDE][LINE_CHUNKS];

// Swizzling does the work of padding, in no space: a chunk of eight lines in a row lies in eight
// different places, and so in all 32 banks.
__device__ inline uint4 *swizzled(int step, int which, int line, int chunk) {
    return &stages[step % GR_MMA_STAGES][which][line][chunk ^ line % 8];
}

// Starts one group of copies. Past the end it is empty, so that the waits can count on it.
__device__ inline void start_loading(const gr_mma_arguments &arguments, const tile &t, int step) {
    if (step * GR_TILE_BYTES < arguments.depth) {
        for_each_chunk([&](int which, int line, int chunk) {
            found_chunk x = find_chunk(arguments, t, which, step * GR_TILE_BYTES, line, chunk);
            start_copy(swizzled(step, which, line, chunk),
                       x.source ? x.source : arguments.operands[which].start, x.bytes);
        });
    }
    commit_copies();
}

template <gr_precision PRECISION> __device__ void multiply(const gr_mma_arguments &arguments) {
    constexpr int AHEAD = GR_MMA_STAGES - 1;
    tile t = find_tile(arguments, blockIdx.x, GR_MMA_SIDE, GR_MMA_SIDE);
    warp_accumulators<PRECISION> accumulators{arguments};
    for (int step = 0; step < AHEAD; step++)
        start_loading(arguments, t, step);
    for (int step = 0; step * GR_TILE_BYTES < arguments.depth; step++) {
        wait_for_copies<AHEAD - 1>();
        // Now every thread's share of this step has come, and all have left the last step's stage.
        __syncthreads();
        start_loading(arguments, t, step + AHEAD);
        accumulators.add(
            [&](int which, int line, int chunk) { return swizzled(step, which, line, chunk); });
    }
    accumulators.store(t, stages);
}

GR_MMA_KERNELS(async_pipeline, GR_MMA_THREADS, multiply)
