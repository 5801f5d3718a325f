// The same tiles, on the instructions below WMMA. ldmatrix can transpose, so from here on A and B
// are read where they lie, either way round.
#include "mma/warp_tile.cuh"

template <gr_precision PRECISION> __device__ void multiply(const gr_mma_arguments &arguments) {
    __shared__ padded_tiles tiles;
    tile t = find_tile(arguments, blockIdx.x, GR_MMA_SIDE, GR_MMA_SIDE);
    warp_accumulators<PRECISION> accumulators{arguments};
    for (int start = 0; start < arguments.depth; start += GR_TILE_BYTES) {
        load_tiles(tiles, arguments, t, start);
        __syncthreads();
        accumulators.add(
            [&](int which, int line, int chunk) { return &tiles[which][line][chunk]; });
        __syncthreads();
    }
    accumulators.store(t, tiles);
}

GR_MMA_KERNELS(mma_ldmatrix, GR_MMA_THREADS, multiply)
