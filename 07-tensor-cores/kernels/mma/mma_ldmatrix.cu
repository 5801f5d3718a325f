// The same tiles, on the instructions below WMMA. Each lane now knows which results it holds, and
// stores them itself.
#include "mma/mma_sync.cuh"

template <gr_precision PRECISION> __device__ void multiply(const gr_mma_job &job) {
    __shared__ padded_tiles tiles;
    tile t = find_tile(job.p, blockIdx.x, GR_MMA_SIDE, GR_MMA_SIDE);
    warp_sums<PRECISION> sums;
    for (int start = 0; start < job.depth; start += GR_TILE_BYTES) {
        load_tiles(tiles, job, t, start);
        __syncthreads();
        sums.add([&](int which, int line, int chunk) { return &tiles[which][line][chunk]; });
        __syncthreads();
    }
    sums.store(job.p, t);
}

GR_MMA_KERNELS(mma_ldmatrix, GR_MMA_THREADS, multiply)
