// The parts of the tuned product. gemm.c puts them together, and the ladder borrows some.
#pragma once

#include "backend/instruction.h"
#include "gemm/gemm.h"
#include "kernel.h"
#include "threads.h"

// The size, a multiple of `grain`, that cuts `total` into the fewest pieces of about `limit` at
// most, and evenly: 520 becomes 2 × 260, not 512 and a sliver.
static inline int64_t gr_even_size(int64_t total, int64_t limit, int64_t grain) {
    if (total <= limit)
        return total;
    return gr_divide_up(gr_divide_up(total, gr_divide_up(total, limit)), grain) * grain;
}

// Whether the kernel itself can deal with the end of a row of so many columns.
static inline bool gr_takes_columns(const gr_gemm_kernel *kernel, int64_t columns) {
    return kernel->has_masks || (columns & (kernel->lanes - 1)) == 0;
}

// The part of `matrix` that starts at (row, column).
static inline gr_matrix gr_matrix_from(gr_matrix matrix, int64_t row, int64_t column) {
    matrix.data += row * matrix.row_stride + column * matrix.column_stride;
    return matrix;
}

static inline gr_matrix gr_matrix_transposed(gr_matrix matrix) {
    return (gr_matrix){matrix.data, matrix.column_stride, matrix.row_stride};
}

// ---- gemm.c

// gr_gemm_run with a given kernel, on at most `threads` threads.
bool gr_gemm_run_with(const gr_gemm *gemm, const gr_gemm_kernel *kernel, int threads,
                      gr_error *error);

// C = beta·C, where beta = 0 does not read C.
void gr_scale_matrix(gr_output_matrix c, int64_t rows, int64_t columns, float beta);

// ---- pack.c

// Copies depth × columns of `source` into panels of `width` columns, one after another. Each panel
// is a dense depth × width matrix; the last is filled up with zeros.
void gr_pack_panels(gr_matrix source, int64_t depth, int64_t columns, int64_t width, float *panels);

// ---- tile.c

// The micro-kernel for any number of columns up to tile_columns and any stride between those of
// C. Without masks, the rows of B must be readable up to the next whole vector.
void gr_multiply_tile(const gr_gemm_kernel *kernel, const gr_micro_tile *tile,
                      int64_t c_column_stride);

// ---- The ways to multiply on one thread. All need m, n, k > 0 and alpha ≠ 0.

typedef void gr_gemm_method(const gr_gemm *gemm, const gr_gemm_kernel *kernel, float *workspace);

// blocked.c: any product.
gr_gemm_method gr_gemm_blocked;
// And one for m ≤ GR_FEW_ROWS, with B's rows contiguous and more of them than stay in the L2 cache.
enum { GR_FEW_ROWS = 24, GR_L2_FLOATS = 64 << 10 };
gr_gemm_method gr_gemm_shallow;

// dots.c: A's column stride and B's row stride are 1, and the kernel has `dots`.
gr_gemm_method gr_gemm_dots;

// skinny.c: m ≤ GR_SKINNY_ROWS, with one of B's strides equal to 1.
enum { GR_SKINNY_ROWS = 4 };
gr_gemm_method gr_gemm_skinny;
