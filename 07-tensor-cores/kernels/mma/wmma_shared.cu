// The block loads tiles into shared memory once, and each warp uses every fragment several times.
#include "mma/wmma.cuh"

template <gr_precision PRECISION> __device__ void multiply(const gr_mma_arguments &arguments) {
    using F = fragments<PRECISION>;
    constexpr int DOWN = WARP_ROWS / F::SIDE, ACROSS = WARP_COLUMNS / F::SIDE;
    __shared__ __align__(32) padded_tiles tiles;
    tile t = find_tile(arguments, blockIdx.x, GR_MMA_SIDE, GR_MMA_SIDE);

    typename F::accumulator accumulators[DOWN][ACROSS];
    for (int i = 0; i < DOWN; i++)
        for (int j = 0; j < ACROSS; j++)
            wmma::fill_fragment(accumulators[i][j], 0);

    for (int start = 0; start < arguments.depth; start += GR_TILE_BYTES) {
        load_tiles(tiles, arguments, t, start);
        __syncthreads();
        for (int chunk = 0; chunk < LINE_CHUNKS; chunk += 2) {
            typename F::a a;
            typename F::b b[ACROSS];
            for (int j = 0; j < ACROSS; j++)
                F::load(b[j], &tiles[B][warp_column() + j * F::SIDE][chunk], sizeof **tiles);
            for (int i = 0; i < DOWN; i++) {
                F::load(a, &tiles[A][warp_row() + i * F::SIDE][chunk], sizeof **tiles);
                for (int j = 0; j < ACROSS; j++)
                    wmma::mma_sync(accumulators[i][j], a, b[j], accumulators[i][j]);
            }
        }
        __syncthreads();
    }

    output c(arguments.p, t.item);
#pragma unroll
    for (int i = 0; i < DOWN; i++)
#pragma unroll
        for (int j = 0; j < ACROSS; j++)
            store_through_shared<GR_MMA_THREADS>(c, t.first[A] + warp_row() + i * F::SIDE,
                                                 t.first[B] + warp_column() + j * F::SIDE,
                                                 accumulators[i][j]);
}

GR_MMA_KERNELS(wmma_shared, GR_MMA_THREADS, multiply)
