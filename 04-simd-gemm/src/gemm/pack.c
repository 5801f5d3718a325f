// Packing: copying a block of a matrix into the order in which the micro-kernel reads it.
#include "gemm/parts.h"

#include "quad.h"

// Rows are copied this many at a time. Each is a stream for the processor's prefetcher, and a
// panel is written in runs of as many cache lines.
enum { ROWS_AT_ONCE = 8 };

GR_INLINE void copy_rows_of_width(gr_matrix source, int64_t depth, int64_t count, int64_t width,
                                  float *panels) {
    for (int64_t first = 0; first < depth; first += ROWS_AT_ONCE) {
        int64_t last = gr_smaller(first + ROWS_AT_ONCE, depth);
        for (int64_t panel = 0; panel < count; panel++)
            for (int64_t p = first; p < last; p++)
                memcpy(panels + (panel * depth + p) * width,
                       source.data + p * source.row_stride + panel * width,
                       (size_t)width * sizeof(float));
    }
}

// Fills `count` whole panels from contiguous rows. A memcpy of a constant size is a few moves.
static void copy_rows(gr_matrix source, int64_t depth, int64_t count, int64_t width,
                      float *panels) {
    if (width == 6)
        copy_rows_of_width(source, depth, count, 6, panels);
    else if (width == 8)
        copy_rows_of_width(source, depth, count, 8, panels);
    else if (width == 16)
        copy_rows_of_width(source, depth, count, 16, panels);
    else if (width == 48)
        copy_rows_of_width(source, depth, count, 48, panels);
    else
        copy_rows_of_width(source, depth, count, width, panels);
}

GR_INLINE void transpose_4x4(const float *source, int64_t source_stride, float *target,
                             int64_t target_stride) {
    gr_quad a = gr_load_quad(source);
    gr_quad b = gr_load_quad(source + source_stride);
    gr_quad c = gr_load_quad(source + 2 * source_stride);
    gr_quad d = gr_load_quad(source + 3 * source_stride);
    gr_quad ac_low = gr_zip_low(a, c), ac_high = gr_zip_high(a, c);
    gr_quad bd_low = gr_zip_low(b, d), bd_high = gr_zip_high(b, d);
    gr_store_quad(target, gr_zip_low(ac_low, bd_low));
    gr_store_quad(target + target_stride, gr_zip_high(ac_low, bd_low));
    gr_store_quad(target + 2 * target_stride, gr_zip_low(ac_high, bd_high));
    gr_store_quad(target + 3 * target_stride, gr_zip_high(ac_high, bd_high));
}

static void copy_elements(gr_matrix source, int64_t depth, int64_t columns, int64_t width,
                          float *panel) {
    for (int64_t j = 0; j < columns; j++)
        for (int64_t p = 0; p < depth; p++)
            panel[p * width + j] = source.data[p * source.row_stride + j * source.column_stride];
}

// Fills one panel from contiguous columns, as those of a transposed matrix are.
static void copy_columns(gr_matrix source, int64_t depth, int64_t columns, int64_t width,
                         float *panel) {
    int64_t whole_depth = depth / 4 * 4, whole_columns = columns / 4 * 4;
    for (int64_t j = 0; j < whole_columns; j += 4)
        for (int64_t p = 0; p < whole_depth; p += 4)
            transpose_4x4(source.data + j * source.column_stride + p, source.column_stride,
                          panel + p * width + j, width);
    if (whole_depth < depth)
        copy_elements(gr_matrix_from(source, whole_depth, 0), depth - whole_depth, whole_columns,
                      width, panel + whole_depth * width);
    if (whole_columns < columns)
        copy_elements(gr_matrix_from(source, 0, whole_columns), depth, columns - whole_columns,
                      width, panel + whole_columns);
}

void gr_pack_panels(gr_matrix source, int64_t depth, int64_t columns, int64_t width,
                    float *panels) {
    int64_t done = 0;
    if (source.column_stride == 1) {
        copy_rows(source, depth, columns / width, width, panels);
        done = columns / width * width;
    }
    for (int64_t j = done; j < columns; j += width) {
        float *panel = panels + j * depth;
        int64_t filled = gr_smaller(width, columns - j);
        if (filled < width)
            memset(panel, 0, (size_t)(depth * width) * sizeof(float));
        if (source.column_stride == 1)
            for (int64_t p = 0; p < depth; p++)
                memcpy(panel + p * width, gr_matrix_from(source, p, j).data,
                       (size_t)filled * sizeof(float));
        else if (source.row_stride == 1)
            copy_columns(gr_matrix_from(source, 0, j), depth, filled, width, panel);
        else
            copy_elements(gr_matrix_from(source, 0, j), depth, filled, width, panel);
    }
}
