// The kernels for quantized weights: one for a single row of A, as in decoding, and one for a strip
// of rows, as in a prompt. Both do the same arithmetic in the same order, so they give equal bits.
#pragma once

#include "weights/unpack.h"

// ---- Rounding A

// The bits of |x| are in the order of its values, with infinity and then NaN above all others. So
// the largest of them, unlike a comparison of floats, never loses a NaN.
GR_INLINE float largest_size(const float *x) {
    int32_t largest = 0;
    for (int64_t p = 0; p < GR_RUN; p++) {
        int32_t bits;
        memcpy(&bits, x + p, sizeof bits);
        bits &= INT32_MAX;
        largest = bits > largest ? bits : largest;
    }
    float size;
    memcpy(&size, &largest, sizeof size);
    return size;
}

// Floats near 1.5 · 2²³ are whole numbers. Adding it rounds x, and leaves that in the low bits.
GR_INLINE int8_t nearest_byte(float x) {
    float shifted = x + 0x1.8p23F;
    uint32_t bits;
    memcpy(&bits, &shifted, sizeof bits);
    return (int8_t)bits;
}

GR_INLINE void round_run(const float *x, coding code, gr_rounded_run *run) {
    float largest = largest_size(x);
    float inverse = largest > 0x1p-120F ? 127 / largest : 0; // which would overflow
    int32_t sum = 0, second_half = 0;
    for (int p = 0; p < GR_RUN; p++) {
        int8_t value = nearest_byte(x[p] * inverse);
        run->values[p] = value;
        sum += value;
        second_half += p >= GR_RUN / 2 ? value : 0;
    }
    run->scale = largest / 127;
    run->sum = run->scale * (float)sum;
    run->corrections[0] = -code.zero * (code.scales == 1 ? sum : sum - second_half);
    run->corrections[1] = -code.zero * second_half;
}

static void round_rows(const gr_weight_tile *tile, gr_rounded_run *runs) {
    const gr_weight_tile t = *tile;
    for (int64_t i = 0; i < t.rows; i++)
        for (int64_t r = 0; r < t.depth / GR_RUN; r++)
            round_run(t.a + i * t.a_row_stride + r * GR_RUN, codings[t.format],
                      &runs[r * t.rows + i]);
}

// ---- Multiplying

// Adds a run of one row times a run of each lane's column. The 32 products are added as integers,
// and only their total is scaled.
GR_INLINE floats add_run(coding code, const weight_run *w, const gr_rounded_run *a, floats sums) {
    int64_t steps = STEPS / code.scales;
    GR_UNROLL
    for (int64_t h = 0; h < code.scales; h++) {
        integers total = dot(w->codes + h * steps, steps, code.bits, a->values + h * 4 * steps,
                             a->corrections[h]);
        sums = multiply_add(to_floats(total), w->scales[h] * a->scale, sums);
    }
    return code.has_minimum ? multiply_add(-w->minimum, broadcast(a->sum), sums) : sums;
}

GR_INLINE void store_lanes(const gr_weight_tile *t, floats sums, float *c, int64_t count) {
    sums *= t->alpha;
    if (t->beta != 0)
        sums += t->beta * load_floats(c, count);
    memcpy(c, &sums, (size_t)count * sizeof(float));
}

// Stores those lanes that are columns of the tile.
GR_INLINE void store_sums(const gr_weight_tile *t, floats sums, int64_t row, int64_t column) {
    if (column + LANES <= t->columns)
        store_lanes(t, sums, t->c + row * t->c_row_stride + column, LANES);
    else if (column < t->columns)
        store_lanes(t, sums, t->c + row * t->c_row_stride + column, t->columns - column);
}

// One row uses each weight once, so memory sets the speed. The weights go from memory through the
// registers into the sums, and nothing is stored on the way.
GR_INLINE void multiply_row(const gr_weight_tile *t, gr_weight_format format, int64_t first) {
    const gr_weight_layout layout = gr_layout_of_weights(format);
    const int64_t runs = layout.block_elements / GR_RUN;
    const uint8_t *columns[LANES], *next = t->b + (first + LANES) * t->column_bytes;
    find_columns(t, first, LANES, columns);

    floats sums = {0};
    const gr_rounded_run *a = t->runs, *end = a + t->depth / GR_RUN;
    for (int64_t offset = 0; a < end; offset += layout.block_bytes) {
        GR_UNROLL
        for (int64_t r = 0; r < runs; r++) {
            next = prefetch_next(next, LANES * layout.block_bytes / runs);
            weight_run w = unpack(format, (blocks){columns, offset}, r);
            sums = add_run(codings[format], &w, a++, sums);
        }
    }
    store_sums(t, sums, 0, first);
}

// Many rows use each weight many times, so arithmetic sets the speed. A run of weights is unpacked
// once, and stays in registers while all the rows go by. Their sums wait in the L1 cache.
enum { STRIP_COLUMNS = STRIP_VECTORS * LANES };
GR_INLINE void multiply_strip(const gr_weight_tile *t, gr_weight_format format, int64_t first) {
    const gr_weight_layout layout = gr_layout_of_weights(format);
    const int64_t runs = layout.block_elements / GR_RUN;
    const uint8_t *columns[STRIP_COLUMNS], *next = t->b + (first + STRIP_COLUMNS) * t->column_bytes;
    find_columns(t, first, STRIP_COLUMNS, columns);

    floats sums[GR_MAX_STRIP_ROWS][STRIP_VECTORS];
    memset(sums, 0, (size_t)t->rows * sizeof sums[0]);
    const gr_rounded_run *a = t->runs;
    for (int64_t r = 0; r < t->depth / GR_RUN; r++) {
        next = prefetch_next(next, STRIP_COLUMNS * layout.block_bytes / runs);
        weight_run w[STRIP_VECTORS];
        GR_UNROLL
        for (int64_t v = 0; v < STRIP_VECTORS; v++)
            w[v] = unpack(format, (blocks){columns + v * LANES, r / runs * layout.block_bytes},
                          r % runs);
        for (int64_t i = 0; i < t->rows; i++, a++) {
            GR_UNROLL
            for (int64_t v = 0; v < STRIP_VECTORS; v++)
                sums[i][v] = add_run(codings[format], &w[v], a, sums[i][v]);
        }
    }
    for (int64_t i = 0; i < t->rows; i++)
        for (int64_t v = 0; v < STRIP_VECTORS; v++)
            store_sums(t, sums[i][v], i, first + v * LANES);
}

GR_INLINE void multiply_format(const gr_weight_tile *t, gr_weight_format format) {
    if (t->rows == 1)
        for (int64_t first = 0; first < t->columns; first += LANES)
            multiply_row(t, format, first);
    else
        for (int64_t first = 0; first < t->columns; first += STRIP_COLUMNS)
            multiply_strip(t, format, first);
}

// Each call is inlined with its format as a constant, so no test of the format is left in a loop.
static void multiply_quantized(const gr_weight_tile *tile) {
    const gr_weight_tile t = *tile; // which no store can change
    if (t.format == GR_WEIGHTS_Q8_0)
        multiply_format(&t, GR_WEIGHTS_Q8_0);
    else if (t.format == GR_WEIGHTS_Q4_0)
        multiply_format(&t, GR_WEIGHTS_Q4_0);
    else if (t.format == GR_WEIGHTS_Q5_0)
        multiply_format(&t, GR_WEIGHTS_Q5_0);
    else if (t.format == GR_WEIGHTS_Q4_K)
        multiply_format(&t, GR_WEIGHTS_Q4_K);
    else if (t.format == GR_WEIGHTS_Q5_K)
        multiply_format(&t, GR_WEIGHTS_Q5_K);
    else
        multiply_format(&t, GR_WEIGHTS_Q6_K);
}
