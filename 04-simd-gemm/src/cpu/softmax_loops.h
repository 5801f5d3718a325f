// The loops of gr_softmax_kernels. Like loops.h, which includes them, they are plain C that is
// compiled once for each instruction set.
#pragma once

#include "cpu/kernels.h"
#include "cpu/simd.h"
#include "cpu/vector_math.h"

#include <math.h>
#include <string.h>

#define EACH_LANE SIMD for (int lane = 0; lane < GR_SOFTMAX_LANES; lane++)

// exp(score − shift), which is about 1 at most. What would be subnormal is 0, since some processors
// multiply those a hundred times more slowly.
GR_LANE float weight_of(float score, float shift) {
    float x = score - shift;
    return gr_lane_choose(x < -87, 0, gr_exp_moderate(x));
}

// While every key is hidden the largest score is −∞, and −∞ − −∞ would be NaN.
GR_LANE float shift_for(float largest) {
    return gr_lane_choose(largest == -INFINITY, 0, largest);
}

static void softmax_mask(float *restrict scores, const float *restrict mask, int64_t count,
                         bool is_boolean) {
    const float hides = is_boolean ? 0 : -INFINITY, adds = is_boolean ? 0 : 1;
    for (int64_t j = 0; j < count; j++)
        scores[j] = gr_lane_choose(mask[j] == hides, -INFINITY, scores[j] + adds * mask[j]);
}

static void softmax_weigh(float *scores, int64_t count, float largest) {
    for (int64_t j = 0; j < count; j++)
        scores[j] = weight_of(scores[j], shift_for(largest));
}

static void softmax_advance(float *restrict tile, int64_t keys, int64_t width,
                            float *restrict largest, float *restrict totals,
                            float *restrict shrink) {
    memcpy(shrink, largest, (size_t)width * sizeof *shrink);
    for (int64_t first = 0; first < width; first += GR_SOFTMAX_LANES) {
        float raised[GR_SOFTMAX_LANES];
        EACH_LANE raised[lane] = largest[first + lane];
        for (int64_t key = 0; key < keys; key++) {
            const float *scores = tile + key * width + first;
            EACH_LANE raised[lane] = scores[lane] > raised[lane] ? scores[lane] : raised[lane];
        }
        EACH_LANE largest[first + lane] = raised[lane];
    }
    for (int64_t query = 0; query < width; query++) {
        shrink[query] = weight_of(shrink[query], shift_for(largest[query]));
        totals[query] *= shrink[query];
    }
    for (int64_t first = 0; first < width; first += GR_SOFTMAX_LANES) {
        float shift[GR_SOFTMAX_LANES], added[GR_SOFTMAX_LANES] = {0};
        EACH_LANE shift[lane] = shift_for(largest[first + lane]);
        for (int64_t key = 0; key < keys; key++) {
            float *scores = tile + key * width + first;
            EACH_LANE {
                scores[lane] = weight_of(scores[lane], shift[lane]);
                added[lane] += scores[lane];
            }
        }
        EACH_LANE totals[first + lane] += added[lane];
    }
}

static void softmax_scale_rows(float *restrict rows, int64_t count, int64_t width,
                               const float *restrict factors) {
    for (int64_t i = 0; i < count; i++)
        for (int64_t first = 0; first < width; first += GR_SOFTMAX_LANES)
            EACH_LANE rows[i * width + first + lane] *= factors[i];
}

static void softmax_dot_columns(const float *restrict a, const float *restrict b, int64_t rows,
                                int64_t width, float *restrict dots) {
    for (int64_t first = 0; first < width; first += GR_SOFTMAX_LANES) {
        float sums[GR_SOFTMAX_LANES] = {0};
        for (int64_t at = first; at < rows * width; at += width)
            EACH_LANE sums[lane] = gr_lane_mul_add(a[at + lane], b[at + lane], sums[lane]);
        EACH_LANE dots[first + lane] = sums[lane];
    }
}

static void softmax_backward(float *restrict tile, float *restrict grads, int64_t keys,
                             int64_t width, const float *restrict log_totals,
                             const float *restrict means) {
    for (int64_t first = 0; first < width; first += GR_SOFTMAX_LANES)
        for (int64_t at = first; at < keys * width; at += width)
            EACH_LANE {
                float weight = weight_of(tile[at + lane], log_totals[first + lane]);
                tile[at + lane] = weight;
                grads[at + lane] = weight * (grads[at + lane] - means[first + lane]);
            }
}
