// The inner loops of the `cpu` back end. Each instruction set has its own table of them.
#pragma once

#include "backend/element.h"
#include "backend/instruction.h"

// Rows and columns of elements in memory. The strides are in elements.
typedef struct gr_tile {
    void *data;
    int64_t row_stride, column_stride;
} gr_tile;

// Copies a tile, converting each element. The two are apart, or the very same.
typedef void gr_move_kernel(const gr_tile *to, const gr_tile *from, int64_t rows, int64_t columns);

// out[j] = op(in[0][j], in[1][j], in[2][j]) over `count` adjacent elements, of which the first is
// at `place` in the whole tensor. An input may be `out` itself.
typedef void gr_map_kernel(void *out, void *const *in, int64_t count, int64_t place);

// Reduces each row, or each column, of a tile into one element of `out`. The column stride is 1.
typedef void gr_reduce_kernel(void *out, const gr_tile *in, int64_t rows, int64_t columns);

typedef struct gr_reduce_kernels {
    gr_reduce_kernel *rows, *columns;
} gr_reduce_kernels;

// Attention's softmax, in f32. A tile is dense, with a row for each key and a column for each
// query. Every `width` is a multiple of GR_SOFTMAX_LANES. A hidden key's score is −∞.
enum { GR_SOFTMAX_LANES = 16 };
typedef struct gr_softmax_kernels {
    // Hides a key where a boolean mask is 0, or adds any other mask to the scores.
    void (*mask)(float *scores, const float *mask, int64_t count, bool is_boolean);
    // score = exp(score − largest), for one query's scores.
    void (*weigh)(float *scores, int64_t count, float largest);
    // A step of online softmax. It raises each query's largest score, turns the tile's scores into
    // exp(score − largest), and adds them to its total. Earlier terms must be multiplied by
    // `shrink`.
    void (*advance)(float *tile, int64_t keys, int64_t width, float *largest, float *totals,
                    float *shrink);
    void (*scale_rows)(float *rows, int64_t count, int64_t width, const float *factors);
    void (*dot_columns)(const float *a, const float *b, int64_t rows, int64_t width, float *dots);
    // Turns the tile's scores into weights, and the weights' gradients into the scores'.
    void (*backward)(float *tile, float *grads, int64_t keys, int64_t width,
                     const float *log_totals, const float *means);
} gr_softmax_kernels;

// Keys or values as they lie, in f32 or f16. A row's `size` elements are adjacent, and a multiple
// of GR_SOFTMAX_LANES.
typedef struct gr_cached_rows {
    const void *data;
    bool is_f16;
    int64_t count, size, stride;
} gr_cached_rows;

// Attention's two products for 1 to GR_SHARING_QUERIES queries. The tiles are f32, with a row of
// adjacent elements for each query. A query's result does not depend on the others.
enum { GR_SHARING_QUERIES = 3 };
typedef struct gr_decode_kernels {
    // scores = scale · queries · keysᵀ. It may fill up each row of scores to a multiple of 4.
    // Meanwhile it has the values fetched from memory.
    void (*score)(const gr_tile *scores, const gr_tile *query_rows, int queries,
                  gr_cached_rows keys, gr_cached_rows values, float scale);
    // out = weights · values
    void (*mix)(const gr_tile *out, const gr_tile *weights, int queries, gr_cached_rows values);
} gr_decode_kernels;

// Maps and reductions exist for the three types of arithmetic. Moves lead from each type to its
// arithmetic, to itself and to f32, and from each arithmetic to every type. The rest are NULL.
typedef struct gr_cpu_kernels {
    gr_move_kernel *move[GR_DTYPE_COUNT][GR_DTYPE_COUNT]; // [from][to]
    gr_map_kernel *map[GR_DTYPE_COUNT][GR_MAP_OP_COUNT];
    gr_map_kernel *round[GR_PRECISION_F16 + 1]; // of f32, to each precision
    gr_reduce_kernels reduce[GR_DTYPE_COUNT][GR_REDUCE_MAX + 1];
    gr_softmax_kernels softmax;
    gr_decode_kernels decode;
} gr_cpu_kernels;

// The last two exist on x86-64 only. On arm64, NEON is always there, and the first uses it.
extern const gr_cpu_kernels gr_portable_kernels, gr_avx2_kernels, gr_avx512_kernels;
