// What every GEMM shader is given: C = alpha·A·B + beta·C, for a batch of matrices with any strides.
// src/backend/gemm.c has the same struct in C.
#include "arrays.glsl"

// A and B are alike: each is a row of "lines" of k elements, A's rows and B's columns.
struct layout_t {
    uint64_t line_stride, depth_stride, batch_strides[6];
};

ARGUMENTS {
    layout_t a, b, c; // C's lines are its rows
    uint m, n, k;
    float alpha, beta;
    uint dtype, rounding; // of A and B
    uint batch_rank, batch_sizes[6];
    uint part_k;          // if not 0, the batch's first axis counts parts of k this long
    uint transposed;      // for an epilogue: C is the transpose of the caller's
    int64_t words[48];    // and the epilogue's own arguments
} p;

ARRAY(0, readonly, float, 4, a_floats)
ARRAY(1, readonly, float, 4, b_floats)
ARRAY(2, , float, 4, c_floats)

// Which product of the batch this workgroup works on, and where its tile of C starts.
struct tile_t {
    uint item, row, column;
};

tile_t find_tile(uint rows, uint columns) {
    uint down = (p.m + rows - 1) / rows, across = (p.n + columns - 1) / columns;
    uint place = group_number() % (down * across);
    return tile_t(group_number() / (down * across), place / across * rows, place % across * columns);
}

// Every result passes through this on its way to C. Define it first to fuse a map onto the product.
// A long map would be slow to compile once for each result, so with one the loop that stores stays a
// loop.
#ifdef EPILOGUE
#define STORE_LOOP [[dont_unroll]]
#else
#define STORE_LOOP [[unroll]]
#define EPILOGUE(value, item, row, column) (value)
#endif
