// The tile sizes of the GEMM kernels, from which the host works out their grids.
#pragma once

enum {
    GR_NAIVE_SIDE = 32,  // threads along each side of a block
    GR_SHARED_SIDE = 32, // likewise, and the side of the tiles
    // Register tiles and vector loads: a block of 16 × 16 threads, each with 8 × 8 results.
    GR_REGISTER_SIDE = 128,
    GR_REGISTER_THREADS = 256,

    // The top rung's two sizes. Small tiles keep every multiprocessor busy on a small product.
    GR_LARGE_ROWS = 128,
    GR_LARGE_COLUMNS = 128,
    GR_LARGE_DEPTH = 8,
    GR_LARGE_THREADS = 128,
    GR_SMALL_ROWS = 64,
    GR_SMALL_COLUMNS = 64,
    GR_SMALL_DEPTH = 16,
    GR_SMALL_THREADS = 128,
    GR_TILE_PADDING = 4,

    GR_SKINNY_ROWS = 8, // at most
    GR_SKINNY_WARPS = 8,
    GR_PACK_THREADS = 256,
};
