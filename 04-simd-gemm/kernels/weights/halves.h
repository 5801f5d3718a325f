// The kernel for f16 and bf16 weights. They have no scales, so here the lanes run along the depth,
// and a vector of weights is widened as it is loaded, for a whole tile of rows.
#pragma once

#include "quad.h"
#include "weights/vectors.h"

// The first `count` floats, and zeros after them.
GR_INLINE floats load_floats(const float *source, int64_t count) {
    floats x = {0};
    memcpy(&x, source, (size_t)count * sizeof(float));
    return x;
}

// Likewise for weights. A bf16 is the top half of an f32.
GR_INLINE floats load_halves(gr_weight_format format, const uint8_t *source, int64_t count) {
    halves bits = {0};
    memcpy(&bits, source, (size_t)count * sizeof(uint16_t));
    return format == GR_WEIGHTS_F16 ? widen_f16(bits) : (floats)(extend(bits) << 16);
}

GR_INLINE float add_lanes(floats x) {
    gr_quad parts[LANES / 4], sum = {0};
    memcpy(parts, &x, sizeof x);
    GR_UNROLL
    for (int64_t part = 0; part < LANES / 4; part++)
        sum += parts[part];
    return (sum[0] + sum[2]) + (sum[1] + sum[3]);
}

typedef struct half_tile {
    gr_weight_format format;
    int64_t rows;
    const float *a;
    int64_t a_row_stride;
    const uint8_t *columns[HALF_COLUMNS];
} half_tile;

GR_INLINE void add_products(const half_tile *h, int64_t p, int64_t count,
                            floats sums[][HALF_COLUMNS]) {
    floats w[HALF_COLUMNS];
    GR_UNROLL
    for (int64_t j = 0; j < HALF_COLUMNS; j++)
        w[j] = load_halves(h->format, h->columns[j] + 2 * p, count);
    GR_UNROLL
    for (int64_t i = 0; i < h->rows; i++) {
        floats a = load_floats(h->a + i * h->a_row_stride + p, count);
        GR_UNROLL
        for (int64_t j = 0; j < HALF_COLUMNS; j++)
            sums[i][j] = multiply_add(a, w[j], sums[i][j]);
    }
}

GR_INLINE void multiply_half_tile(const gr_weight_tile *t, gr_weight_format format, int64_t top,
                                  int64_t rows, int64_t first) {
    const int64_t spacing = stream_length(t, HALF_COLUMNS);
    half_tile h = {format, rows, t->a + top * t->a_row_stride, t->a_row_stride, {0}};
    find_columns(t, first, spacing, HALF_COLUMNS, h.columns);

    floats sums[HALF_ROWS][HALF_COLUMNS] = {0};
    int64_t p = 0;
    for (; p + LANES <= t->depth; p += LANES) {
        if (rows < HALF_ROWS) // a whole tile has no time to spare, and seldom waits
            prefetch_streams(h.columns, HALF_COLUMNS, 2 * p, sizeof(halves));
        add_products(&h, p, LANES, sums);
    }
    if (p < t->depth)
        add_products(&h, p, t->depth - p, sums);

    GR_UNROLL
    for (int64_t i = 0; i < rows; i++) {
        float totals[HALF_COLUMNS];
        GR_UNROLL
        for (int64_t j = 0; j < HALF_COLUMNS; j++)
            totals[j] = add_lanes(sums[i][j]);
        store_sums(t, top + i, first, spacing, HALF_COLUMNS, totals);
    }
}

// Takes tiles of that many rows from `top` on, while they fit. Returns the first row that is left.
GR_INLINE int64_t multiply_half_rows(const gr_weight_tile *t, gr_weight_format format, int64_t top,
                                     int64_t rows) {
    for (; top + rows <= t->rows; top += rows)
        for (int64_t first = 0; first < stream_length(t, HALF_COLUMNS); first++)
            multiply_half_tile(t, format, top, rows, first);
    return top;
}

GR_INLINE void multiply_half_format(const gr_weight_tile *t, gr_weight_format format) {
    int64_t top = multiply_half_rows(t, format, 0, HALF_ROWS);
    top = multiply_half_rows(t, format, top, 2);
    multiply_half_rows(t, format, top, 1);
}

static void multiply_halves(const gr_weight_tile *tile) {
    if (tile->format == GR_WEIGHTS_F16)
        multiply_half_format(tile, GR_WEIGHTS_F16);
    else
        multiply_half_format(tile, GR_WEIGHTS_BF16);
}
