// The kernels for quantized weights: one for a few rows of A, as in decoding, and one for many, as
// in a prompt. Both do the same arithmetic in the same order, so they give equal bits.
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

GR_INLINE void round_run(const float *restrict x, coding code, gr_rounded_run *restrict run) {
    float largest = largest_size(x);
    float inverse = largest > 0x1p-120F ? 127 / largest : 0; // a smaller one could overflow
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

// Adds a run of one row times a run of each column, for that many vectors of columns. The 32
// products are added as integers, and only their total is scaled.
GR_INLINE void add_run(coding code, const gr_rounded_run *a, const weight_run *w, int64_t vectors,
                       floats *sums) {
    const int64_t steps = STEPS / code.scales;
    GR_UNROLL
    for (int64_t h = 0; h < code.scales; h++) {
        dot dots[PANEL_VECTORS];
        GR_UNROLL
        for (int64_t v = 0; v < vectors; v++)
            dots[v].total = (code.zero ? a->corrections[h] : 0) + (integers){0};
        GR_UNROLL
        for (int64_t s = h * steps; s < (h + 1) * steps; s++) {
            integers values = broadcast_step(a->values, s);
            GR_UNROLL
            for (int64_t v = 0; v < vectors; v++)
                add_step(&dots[v], s, code.bits, w[v].codes[s], values);
        }
        GR_UNROLL
        for (int64_t v = 0; v < vectors; v++) {
            sums[v] = multiply_add(to_floats(dots[v].total), w[v].scales[h] * a->scale, sums[v]);
            if (code.has_minimum)
                sums[v] = multiply_add(-w[v].minimum, broadcast(a->sum), sums[v]);
        }
    }
}

// A few rows use each weight only a few times, so memory sets the speed, and the lanes are streams.
// The weights go from memory through the registers into the sums, and nothing is stored on the way.
GR_INLINE void multiply_few_rows(const gr_weight_tile *t, gr_weight_format format, int64_t rows) {
    const gr_weight_layout layout = gr_layout_of_weights(format);
    const int64_t runs = layout.block_elements / GR_RUN, spacing = stream_length(t, LANES);
    for (int64_t first = 0; first < spacing; first++) {
        const uint8_t *columns[LANES];
        find_columns(t, first, spacing, LANES, columns);
        floats sums[GR_FEW_WEIGHT_ROWS];
        for (int64_t i = 0; i < rows; i++)
            sums[i] = (floats){0};
        const gr_rounded_run *a = t->runs, *end = a + t->depth / GR_RUN * rows;
        for (int64_t offset = 0; a < end; offset += layout.block_bytes) {
            prefetch_streams(columns, LANES, offset, layout.block_bytes);
            GR_UNROLL
            for (int64_t r = 0; r < runs; r++) {
                weight_run w;
                unpack(format, (blocks){columns, offset}, r, &w);
                KEEP_LOOP
                for (int64_t i = 0; i < rows; i++)
                    add_run(codings[format], a++, &w, 1, &sums[i]);
            }
        }
        KEEP_LOOP
        for (int64_t i = 0; i < rows; i++) {
            floats lanes = sums[i];
            store_sums(t, i, first, spacing, LANES, (const float *)&lanes);
        }
    }
}

// Many rows use each weight many times, so arithmetic sets the speed. A run of each of a panel's
// columns is unpacked once, for all the rows of the strip. Their sums wait in the L1 cache.
enum { PANEL_COLUMNS = PANEL_VECTORS * LANES };
GR_INLINE void multiply_panel(const gr_weight_tile *t, gr_weight_format format, int64_t first) {
    const gr_weight_layout layout = gr_layout_of_weights(format);
    const int64_t runs = layout.block_elements / GR_RUN;
    const int64_t run_bytes = PANEL_COLUMNS * layout.block_bytes / runs;
    const uint8_t *columns[PANEL_COLUMNS];
    const uint8_t *next_panel = t->b + (first + PANEL_COLUMNS) * t->column_bytes;
    find_columns(t, first, 1, PANEL_COLUMNS, columns);

    floats sums[GR_MAX_STRIP_ROWS][PANEL_VECTORS];
    memset(sums, 0, (size_t)t->rows * sizeof sums[0]);
    const gr_rounded_run *a = t->runs;
    for (int64_t r = 0; r < t->depth / GR_RUN; r++) {
        prefetch(next_panel + r * run_bytes, run_bytes);
        int64_t offset = r / runs * layout.block_bytes;
        weight_run w[PANEL_VECTORS];
        KEEP_LOOP
        for (int64_t v = 0; v < PANEL_VECTORS; v++)
            unpack(format, (blocks){columns + v * LANES, offset}, r % runs, &w[v]);
        for (int64_t i = 0; i < t->rows; i++)
            add_run(codings[format], a++, w, PANEL_VECTORS, sums[i]);
    }
    for (int64_t i = 0; i < t->rows; i++)
        store_sums(t, i, first, 1, PANEL_COLUMNS, (const float *)sums[i]);
}

GR_INLINE void multiply_format(const gr_weight_tile *t, gr_weight_format format) {
    if (t->rows == 1) // as a constant, which keeps the sums in a register
        multiply_few_rows(t, format, 1);
    else if (t->rows <= GR_FEW_WEIGHT_ROWS)
        multiply_few_rows(t, format, t->rows);
    else
        for (int64_t first = 0; first < t->columns; first += PANEL_COLUMNS)
            multiply_panel(t, format, first);
}

// The loops are inlined once for each format, so no test of the format is left in them.
#define DEFINE_KERNEL(NAME, name, ...)                        \
    static void multiply_##name(const gr_weight_tile *tile) { \
        multiply_format(tile, GR_WEIGHTS_##NAME);             \
    }
#define LIST_KERNEL(NAME, name, ...) [GR_WEIGHTS_##NAME] = multiply_##name,
GR_WEIGHT_BLOCKS(DEFINE_KERNEL)

static void multiply_quantized(const gr_weight_tile *tile) {
    static void (*const kernels[])(const gr_weight_tile *) = {GR_WEIGHT_BLOCKS(LIST_KERNEL)};
    kernels[tile->format](tile);
}
