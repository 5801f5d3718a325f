// The contract between the portable loops of gemm/weights.c and the kernels that multiply by
// weights in a format. A kernel reads the weights as they lie, and no byte beyond a column's end.
#pragma once

#include "backend/weight_format.h"
#include "kernel.h"

enum { GR_RUN = 32 }; // elements of a row of A that are rounded together

// A run of A, rounded to 8 bits: element p is about scale · values[p]. If the run holds a NaN or an
// infinity, `scale` is not finite, and so neither is any product with it.
typedef struct gr_rounded_run {
    int8_t values[GR_RUN]; // from −127 to 127
    float scale;
    float sum; // scale · Σ values
    // A weight is stored as an unsigned code, and one code stands for zero. Since
    // Σ (code − zero) · value = Σ code · value − zero · Σ value, kernels multiply by the codes and
    // add the last term, which is here: for the whole run, or for each half if the format has a
    // scale for each.
    int32_t corrections[2];
} gr_rounded_run;

// One call of a kernel. For i < rows and j < columns:
//
//   sum = Σ over p < depth of A[i, p] · (weight p of column j)
//   c[i·c_row_stride + j] = alpha·sum + beta·c[i·c_row_stride + j]
//
// With beta = 0, c is not read. An element's value depends neither on its place in the tile nor on
// the tile's size.
//
// With up to GR_FEW_WEIGHT_ROWS rows, a kernel is quickest on a wide tile.
enum { GR_FEW_WEIGHT_ROWS = 4, GR_MAX_STRIP_ROWS = 128 };
typedef struct gr_weight_tile {
    int64_t rows;    // from 1 to GR_MAX_STRIP_ROWS
    int64_t columns; // at least 1
    int64_t depth;   // at least 1, and whole blocks
    float alpha, beta;
    const float *a; // for f16 and bf16
    int64_t a_row_stride;
    const gr_rounded_run *runs; // for the other formats: run r of row i is runs[r·rows + i]
    gr_weight_format format;
    const uint8_t *b; // column j starts at b + j·column_bytes
    int64_t column_bytes;
    float *c;
    int64_t c_row_stride;
} gr_weight_tile;

typedef struct gr_weight_kernel {
    const char *name;
    // Makes the tile's `runs` from its `a`.
    void (*round)(const gr_weight_tile *tile, gr_rounded_run *runs);
    void (*multiply_quantized)(const gr_weight_tile *tile);
    void (*multiply_halves)(const gr_weight_tile *tile);
} gr_weight_kernel;

// Those of another architecture are not linked.
extern const gr_weight_kernel gr_portable_weights, gr_avx2_weights, gr_avx512_weights,
    gr_neon_weights, gr_neon_dot_weights;

// The fastest kernel that this processor runs within a supported instruction set.
const gr_weight_kernel *gr_weight_kernel_for(gr_isa isa);
