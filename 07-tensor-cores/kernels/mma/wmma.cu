// The first rung: a warp computes 16 × 16 results, on fragments straight from global memory.
// A fragment is loaded whole, so the host pads A and B to whole fragments.
#include "mma/wmma.cuh"

template <gr_precision PRECISION> __device__ void multiply(const gr_mma_job &job) {
    using F = fragments<PRECISION>;
    tile t = find_tile(job.p, blockIdx.x, GR_WMMA_SIDE, GR_WMMA_SIDE);
    int warp = threadIdx.x / 32, row = warp / 2 * F::SIDE, column = warp % 2 * F::SIDE;
    if (t.first[A] + row >= job.p.m || t.first[B] + column >= job.p.n)
        return;

    typename F::a a;
    typename F::b b;
    typename F::sums sums;
    wmma::fill_fragment(sums, 0);
    for (int byte = 0; byte < job.depth; byte += GR_STEP_BYTES) {
        F::load(a, find_chunk(job, t, A, row, byte), job.operands[A].pitch);
        F::load(b, find_chunk(job, t, B, column, byte), job.operands[B].pitch);
        wmma::mma_sync(sums, a, b, sums);
    }
    store_through_shared<GR_WMMA_THREADS>(output(job.p, t.item), t.first[A] + row,
                                          t.first[B] + column, sums);
}

GR_MMA_KERNELS(wmma, GR_WMMA_THREADS, multiply)
