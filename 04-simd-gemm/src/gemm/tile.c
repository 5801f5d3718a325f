// Tiles that the micro-kernel cannot store itself: those at a ragged edge, or in a strided C.
#include "gemm/parts.h"

#include <string.h>

static void copy_row(float *target, int64_t target_stride, const float *source,
                     int64_t source_stride, int64_t count) {
    if (target_stride == 1 && source_stride == 1)
        memcpy(target, source, (size_t)count * sizeof(float));
    else
        for (int64_t j = 0; j < count; j++)
            target[j * target_stride] = source[j * source_stride];
}

// Computes the tile in a buffer of whole vectors. The arithmetic is still the kernel's, so an
// element rounds the same way wherever the edges fall.
static void multiply_through_buffer(const gr_gemm_kernel *kernel, const gr_micro_tile *tile,
                                    int64_t c_column_stride) {
    _Alignas(64) float buffer[GR_MAX_TILE_FLOATS];
    gr_micro_tile whole = *tile;
    if (!kernel->has_masks)
        whole.columns = (tile->columns + kernel->lanes - 1) & -kernel->lanes;
    whole.c = buffer;
    whole.c_row_stride = whole.columns;

    if (tile->beta != 0) {
        memset(buffer, 0, (size_t)(whole.rows * whole.columns) * sizeof(float));
        for (int64_t i = 0; i < tile->rows; i++)
            copy_row(buffer + i * whole.columns, 1, tile->c + i * tile->c_row_stride,
                     c_column_stride, tile->columns);
    }
    kernel->multiply(&whole);
    for (int64_t i = 0; i < tile->rows; i++)
        copy_row(tile->c + i * tile->c_row_stride, c_column_stride, buffer + i * whole.columns, 1,
                 tile->columns);
}

void gr_multiply_tile(const gr_gemm_kernel *kernel, const gr_micro_tile *tile,
                      int64_t c_column_stride) {
    if (gr_takes_columns(kernel, tile->columns) && c_column_stride == 1)
        kernel->multiply(tile);
    else
        multiply_through_buffer(kernel, tile, c_column_stride);
}
