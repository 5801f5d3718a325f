// A warp's 32 × 64 results by mma.sync, whose fragments have a known layout.
#pragma once

#include "mma/strips.cuh"
#include "mma/tiles.cuh"

// Loads 16 rows of A or columns of B, from `side` on, by two chunks of k. That is four matrices of
// 8 × 8 halves, which mma.sync wants in one order for A and in another for B.
template <int WHICH, bool K_MAJOR, typename Find>
__device__ void load_square(unsigned (&words)[4], Find find, unsigned side, unsigned chunk) {
    unsigned matrix = threadIdx.x % 32 / 8, line = threadIdx.x % 8;
    side += 8 * (WHICH == A ? matrix % 2 : matrix / 2);
    chunk += WHICH == A ? matrix / 2 : matrix % 2;
    if constexpr (K_MAJOR) {
        load_matrices(words, find(WHICH, side + line, chunk));
    } else { // within the box, lines and chunks trade places
        unsigned box = side / GR_BOX_LINES * GR_BOX_LINES;
        load_transposed_matrices(words, find(WHICH, box + 8 * chunk + line, (side - box) / 8));
    }
}

template <gr_precision PRECISION> struct warp_accumulators {
    static constexpr int DOWN = WARP_ROWS / 16, ACROSS = WARP_COLUMNS / 8;
    const gr_mma_arguments &arguments;
    float accumulators[DOWN][ACROSS][4] = {};

    // Adds the product of two tiles, whose chunks are at find(which, line, chunk).
    template <typename Find> __device__ void add(Find find) {
        with_layouts<PRECISION>(arguments, [&](auto layouts) { add(find, layouts); });
    }

    template <typename Find, bool A_K_MAJOR, bool B_K_MAJOR>
    __device__ void add(Find find, layouts<A_K_MAJOR, B_K_MAJOR>) {
#pragma unroll
        for (int chunk = 0; chunk < LINE_CHUNKS; chunk += 2) {
            unsigned a[DOWN][4], b[ACROSS / 2][4];
#pragma unroll
            for (int i = 0; i < DOWN; i++)
                load_square<A, A_K_MAJOR>(a[i], find, warp_row() + 16 * i, chunk);
#pragma unroll
            for (int j = 0; j < ACROSS / 2; j++) // two fragments at once
                load_square<B, B_K_MAJOR>(b[j], find, warp_column() + 16 * j, chunk);
#pragma unroll
            for (int i = 0; i < DOWN; i++)
#pragma unroll
                for (int j = 0; j < ACROSS; j++)
                    mma<PRECISION>(accumulators[i][j], a[i], &b[j / 2][j % 2 * 2]);
        }
    }

    // The strips take the place of the tiles in shared memory, once all warps are done with those.
    __device__ void store(const tile &t, void *tiles) {
        __syncthreads();
        store_strips<true>(output(arguments.p, t.item), t.first[A] + warp_row(),
                           t.first[B] + warp_column(), accumulators,
                           ((strip *)tiles)[threadIdx.x / 32]);
    }
};
