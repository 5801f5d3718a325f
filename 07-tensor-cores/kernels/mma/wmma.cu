// The first rung: a warp computes 16 × 16 results, on fragments straight from global memory.
// A fragment is loaded whole, so the host pads A and B to whole fragments, K-major.
#include "mma/wmma.cuh"

template <gr_precision PRECISION> __device__ void multiply(const gr_mma_arguments &arguments) {
    using F = fragments<PRECISION>;
    tile t = find_tile(arguments, blockIdx.x, GR_WMMA_SIDE, GR_WMMA_SIDE);
    int warp = threadIdx.x / 32, row = warp / 2 * F::SIDE, column = warp % 2 * F::SIDE;
    if (t.first[A] + row >= arguments.p.m || t.first[B] + column >= arguments.p.n)
        return;

    typename F::a a;
    typename F::b b;
    typename F::accumulator accumulators;
    wmma::fill_fragment(accumulators, 0);
    for (int byte = 0; byte < arguments.depth; byte += GR_STEP_BYTES) {
        F::load(a, find_chunk(arguments, t, A, byte, row, 0).source, arguments.operands[A].pitch);
        F::load(b, find_chunk(arguments, t, B, byte, column, 0).source,
                arguments.operands[B].pitch);
        wmma::mma_sync(accumulators, a, b, accumulators);
    }
    store_through_shared<GR_WMMA_THREADS>(output(arguments.p, t.item), t.first[A] + row,
                                          t.first[B] + column, accumulators);
}

GR_MMA_KERNELS(wmma, GR_WMMA_THREADS, multiply)
