// The contract between the portable loops and the code written for each instruction set.
// A kernel assumes only that floats are aligned as floats, and touches nothing but what is named.
#pragma once

#include "isa.h"

#include <stdbool.h>
#include <stdint.h>

// One call of a micro-kernel. For i < rows and j < columns:
//
//   sum = Σ over p < depth, in that order, of a[i·a_row_stride + p·a_step] · b[p·b_step + j]
//   c[i·c_row_stride + j] = alpha·sum + beta·c[i·c_row_stride + j]
//
// With beta = 0, c is not read. An element's value does not depend on its place in the tile.
typedef struct gr_micro_tile {
    int64_t rows;    // from 1 to the kernel's tile_rows
    int64_t columns; // from 1 to its tile_columns; a multiple of its lanes unless it has masks
    int64_t depth;   // at least 1
    float alpha, beta;
    const float *a;
    int64_t a_row_stride, a_step;
    const float *b;
    int64_t b_step;
    float *c;
    int64_t c_row_stride;
} gr_micro_tile;

// A product with a vector uses each element of the matrix once, so memory sets its speed. These
// two read GR_STREAMS lines of the matrix side by side, which keeps more loads in flight than one.
enum { GR_STREAMS = 8 };
typedef struct gr_stream_kernel {
    // sums[s] = Σ over p < length of lines[s][p] · x[p]
    void (*dot)(const float *const *lines, const float *x, int64_t length, float *sums);
    // y[j] += Σ over s of weights[s] · lines[s][j], for j < length
    void (*accumulate)(const float *const *lines, const float *weights, int64_t length, float *y);
} gr_stream_kernel;

// One call of a dot kernel. For i < rows and j < GR_DOT_LINES:
//
//   dots[i·GR_DOT_LINES + j] = Σ over p < depth of a[i·a_row_stride + p] · lines[j][p]
//
// The order of the sum does not depend on i or j.
enum { GR_DOT_LINES = 4, GR_MAX_DOT_ROWS = 6 };
typedef struct gr_dot_tile {
    int64_t rows, depth; // at least 1, and rows up to the kernel's tile_rows
    const float *a;
    int64_t a_row_stride;
    const float *lines[GR_DOT_LINES];
} gr_dot_tile;

typedef struct gr_dot_kernel {
    void (*multiply)(const gr_dot_tile *tile, float *dots);
    int64_t tile_rows;
} gr_dot_kernel;

typedef struct gr_gemm_kernel {
    void (*multiply)(const gr_micro_tile *tile);
    const gr_stream_kernel *streams;
    const gr_dot_kernel *dots;       // may be NULL
    bool has_masks;                  // so a row may end within a vector
    int64_t lanes;                   // floats in a vector register
    int64_t tile_rows, tile_columns; // the tile of C that stays in registers
    int64_t block_depth;             // tile_rows × block_depth of A stays in the L1 cache
    int64_t block_columns; // block_depth × block_columns of B about fills L2; whole tiles
    int64_t block_rows;    // rows of A that are packed at a time; a multiple of the tile
} gr_gemm_kernel;

enum { GR_MAX_TILE_FLOATS = 8 * 48 }; // the largest tile_rows × tile_columns

// Those of another architecture are not linked.
extern const gr_gemm_kernel gr_portable_kernel, gr_avx2_kernel, gr_avx512_kernel, gr_neon_kernel;
extern const gr_stream_kernel gr_portable_streams, gr_avx2_streams;
extern const gr_dot_kernel gr_avx2_dots, gr_avx512_dots;

// The kernel for a supported instruction set.
const gr_gemm_kernel *gr_gemm_kernel_for(gr_isa isa);

// An array of vectors lives in registers only if every index into it is a constant. So a kernel
// is inlined once for each shape of tile, and its loops over the tile are unrolled.
#ifdef __OPTIMIZE__
#define GR_INLINE static inline __attribute__((always_inline))
#else
#define GR_INLINE static inline
#endif
#ifdef __clang__
#define GR_UNROLL _Pragma("clang loop unroll(full)")
#else
#define GR_UNROLL _Pragma("GCC unroll 8")
#endif

// Asks for what a dot kernel will read a little later. Past the end of a line that is the start of
// the next call's, and a prefetch of an address that is not valid does no harm.
GR_INLINE void gr_prefetch_lines(const gr_dot_tile *tile, int64_t p) {
    enum { FLOATS_AHEAD = 192 };
    GR_UNROLL
    for (int64_t j = 0; j < GR_DOT_LINES; j++)
        __builtin_prefetch(tile->lines[j] + p + FLOATS_AHEAD);
}
