// Tiles that the micro-kernel cannot store itself: those at a ragged edge, or in a strided C.
#include "gemm/parts.h"

#include <string.h>

// Computes the tile in a buffer of whole vectors. The arithmetic is still the kernel's, so an
// element rounds the same way wherever the edges fall.
static void multiply_through_buffer(const gr_gemm_kernel *kernel, const gr_micro_tile *tile,
                                    int64_t c_column_stride) {
    float buffer[GR_MAX_TILE_FLOATS];
    gr_micro_tile whole = *tile;
    whole.columns = gr_divide_up(tile->columns, kernel->lanes) * kernel->lanes;
    whole.c = buffer;
    whole.c_row_stride = whole.columns;

    if (tile->beta != 0) {
        memset(buffer, 0, (size_t)(whole.rows * whole.columns) * sizeof(float));
        for (int64_t i = 0; i < tile->rows; i++)
            for (int64_t j = 0; j < tile->columns; j++)
                buffer[i * whole.columns + j] =
                    tile->c[i * tile->c_row_stride + j * c_column_stride];
    }
    kernel->multiply(&whole);
    for (int64_t i = 0; i < tile->rows; i++)
        for (int64_t j = 0; j < tile->columns; j++)
            tile->c[i * tile->c_row_stride + j * c_column_stride] = buffer[i * whole.columns + j];
}

void gr_multiply_tile(const gr_gemm_kernel *kernel, const gr_micro_tile *tile,
                      int64_t c_column_stride) {
    bool whole_vectors = (tile->columns & (kernel->lanes - 1)) == 0;
    if (whole_vectors && c_column_stride == 1)
        kernel->multiply(tile);
    else
        multiply_through_buffer(kernel, tile, c_column_stride);
}
