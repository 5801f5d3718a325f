// The loops of gr_decode_kernels. Each vector of a key or a value is loaded, and converted, once
// for up to three queries. Like loops.h, which includes them, they are compiled for each
// instruction set.
#pragma once

#include "cpu/kernels.h"
#include "cpu/lanes.h"

// With three queries, that makes twelve accumulators: AVX2 has sixteen registers.
enum { STRIP = 4 };

#define UNROLL _Pragma("GCC unroll 4")

// `is_f16`, `queries` and `vectors` are constants wherever these are inlined.

GR_LANE gr_lanes cached_lanes(const void *data, bool is_f16, int64_t at) {
    return is_f16 ? gr_load_f16_lanes((const uint16_t *)data + at)
                  : gr_load_lanes((const float *)data + at);
}

GR_LANE void prefetch_row(const gr_cached_rows *rows, int64_t row) {
    const int64_t bytes = rows->is_f16 ? 2 : 4;
    for (int64_t at = 0; at < rows->size * bytes; at += 64)
        __builtin_prefetch((const char *)rows->data + row * rows->stride * bytes + at);
}

// A strip of keys at a time. The last strip may repeat its last key.
GR_LANE void score_strips(const gr_cached_rows *keys, bool is_f16, int queries,
                          const gr_cached_rows *values, const gr_tile *query_rows, float scale,
                          const gr_tile *scores) {
    const float *query = query_rows->data;
    const int64_t count = keys->count, size = keys->size, pitch = query_rows->row_stride;
    for (int64_t first = 0; first < count; first += STRIP) {
        gr_lanes sums[GR_SHARING_QUERIES][STRIP] = {0};
        int64_t starts[STRIP];
        UNROLL
        for (int k = 0; k < STRIP; k++)
            starts[k] = (first + k < count ? first + k : count - 1) * keys->stride;
        for (int64_t row = first; row < first + STRIP && row < values->count; row++)
            prefetch_row(values, row);
        for (int64_t d = 0; d < size; d += GR_LANES) {
            UNROLL
            for (int k = 0; k < STRIP; k++) {
                gr_lanes key = cached_lanes(keys->data, is_f16, starts[k] + d);
                UNROLL
                for (int q = 0; q < queries; q++)
                    sums[q][k] =
                        gr_lanes_mul_add(gr_load_lanes(query + q * pitch + d), key, sums[q][k]);
            }
        }
        UNROLL
        for (int q = 0; q < queries; q++)
            gr_sum_lanes((float *)scores->data + q * scores->row_stride + first, sums[q], scale);
    }
}

// The columns from `first` on, as far as `vectors` vectors go.
GR_LANE void mix_strip(const gr_cached_rows *values, bool is_f16, int queries, int64_t first,
                       int vectors, const gr_tile *weight_rows, const gr_tile *out) {
    const float *weights = weight_rows->data;
    gr_lanes sums[GR_SHARING_QUERIES][STRIP] = {0};
    for (int64_t key = 0; key < values->count; key++) {
        gr_lanes weight[GR_SHARING_QUERIES];
        UNROLL
        for (int q = 0; q < queries; q++)
            weight[q] = weights[q * weight_rows->row_stride + key] - (gr_lanes){0};
        UNROLL
        for (int64_t v = 0; v < vectors; v++) {
            gr_lanes value =
                cached_lanes(values->data, is_f16, key * values->stride + first + v * GR_LANES);
            UNROLL
            for (int q = 0; q < queries; q++)
                sums[q][v] = gr_lanes_mul_add(weight[q], value, sums[q][v]);
        }
    }
    UNROLL
    for (int q = 0; q < queries; q++) {
        UNROLL
        for (int64_t v = 0; v < vectors; v++)
            gr_store_lanes((float *)out->data + q * out->row_stride + first + v * GR_LANES,
                           sums[q][v]);
    }
}

GR_LANE void mix_strips(const gr_cached_rows *values, bool is_f16, int queries,
                        const gr_tile *weights, const gr_tile *out) {
    const int64_t width = (int64_t)STRIP * GR_LANES;
    int64_t first = 0;
    for (; first + width <= values->size; first += width)
        mix_strip(values, is_f16, queries, first, STRIP, weights, out);
    if (first < values->size)
        mix_strip(values, is_f16, queries, first, STRIP / 2, weights, out);
}

// Calls a loop with its type and its number of queries as constants.
#define WITH_CONSTANTS(loop, rows, queries, ...) \
    switch (2 * (queries) + (rows)->is_f16) {    \
    case 2:                                      \
        loop(rows, false, 1, __VA_ARGS__);       \
        break;                                   \
    case 3:                                      \
        loop(rows, true, 1, __VA_ARGS__);        \
        break;                                   \
    case 4:                                      \
        loop(rows, false, 2, __VA_ARGS__);       \
        break;                                   \
    case 5:                                      \
        loop(rows, true, 2, __VA_ARGS__);        \
        break;                                   \
    case 6:                                      \
        loop(rows, false, 3, __VA_ARGS__);       \
        break;                                   \
    default:                                     \
        loop(rows, true, 3, __VA_ARGS__);        \
    }

static void decode_score(const gr_tile *scores, const gr_tile *query_rows, int queries,
                         gr_cached_rows keys, gr_cached_rows values, float scale) {
    WITH_CONSTANTS(score_strips, &keys, queries, &values, query_rows, scale, scores)
}

static void decode_mix(const gr_tile *out, const gr_tile *weights, int queries,
                       gr_cached_rows values) {
    WITH_CONSTANTS(mix_strips, &values, queries, weights, out)
}
