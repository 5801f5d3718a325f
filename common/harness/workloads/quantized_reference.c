// The `quantized` workload's inputs and its f64 result. No code is shared with what it checks.
#include "harness/workloads/quantized_reference.h"

#include "base/alloc.h"
#include "base/random.h"
#include "harness/check.h"

#include <math.h>
#include <string.h>

enum { BLOCK = GR_BLOCK_LENGTH, HALF = BLOCK / 2, ZERO_BLOCK_PERIOD = 7 };

void gr_fill_activations(float *activations, int64_t blocks) {
    gr_random random = {(uint64_t)blocks};
    for (int64_t b = 0; b < blocks; b++) {
        float *x = activations + b * BLOCK;
        bool zeros = (b + 1) % ZERO_BLOCK_PERIOD == 0;
        double step = zeros ? 0 : gr_random_uniform(&random, 0.25, 1) / 127;
        for (int p = 0; p < BLOCK; p++) {
            double whole = (double)gr_random_below(&random, 253) - 126;
            x[p] = (float)(step * (whole + gr_random_uniform(&random, -0.4, 0.4)));
        }
        x[gr_random_below(&random, BLOCK)] = (float)(step * (b % 2 ? -127 : 127));
    }
}

// Any codes, and scales of either sign from 2⁻⁸ to 2⁻⁴.
void gr_fill_weights(gr_q4_block *weights, int64_t blocks) {
    gr_random random = {(uint64_t)blocks + 1};
    for (int64_t b = 0; b < blocks; b++) {
        uint64_t codes[2];
        for (int i = 0; i < 2; i++)
            codes[i] = gr_random_next(&random);
        memcpy(weights[b].pairs, codes, sizeof codes);
        weights[b].scale = (uint16_t)((gr_random_next(&random) & 0x8FFF) + (7 << 10));
    }
}

static void decode_block(const gr_q4_block *block, double *weights) {
    double size = ldexp(1024 + (block->scale & 1023), (block->scale >> 10 & 31) - 25);
    double scale = block->scale >> 15 ? -size : size;
    for (int p = 0; p < HALF; p++) {
        weights[p] = scale * ((block->pairs[p] & 15) - 8);
        weights[p + HALF] = scale * ((block->pairs[p] >> 4) - 8);
    }
}

static void widen_block(const float *x, bool rounds, double *wide) {
    double step = 0;
    for (int p = 0; p < BLOCK; p++)
        step = fmax(step, fabsf(x[p]) / 127.0);
    for (int p = 0; p < BLOCK; p++)
        wide[p] = rounds && step > 0 ? step * rint(x[p] / step) : x[p];
}

static gr_expected_output dot(const double *x, const double *weights, int64_t length) {
    double sum = 0, magnitude = 0;
    for (int64_t p = 0; p < length; p++) {
        sum += x[p] * weights[p];
        magnitude += fabs(x[p] * weights[p]);
    }
    return (gr_expected_output){sum, gr_sum_tolerance(length) * magnitude};
}

bool gr_quantized_reference(const gr_quantized_problem *problem, bool rounds,
                            gr_expected_output *expected, gr_error *error) {
    const gr_quantized_problem *q = problem;
    double *x = gr_check_alloc((q->tokens + 1) * q->inputs, sizeof *x, error);
    if (!x)
        return false;
    double *row = x + q->tokens * q->inputs;
    for (int64_t at = 0; at < q->tokens * q->inputs; at += BLOCK)
        widen_block(q->activations + at, rounds, x + at);
    const gr_q4_block *block = q->weights;
    for (int64_t j = 0; j < q->outputs; j++) {
        for (int64_t at = 0; at < q->inputs; at += BLOCK)
            decode_block(block++, row + at);
        for (int64_t i = 0; i < q->tokens; i++)
            expected[i * q->outputs + j] = dot(x + i * q->inputs, row, q->inputs);
    }
    gr_free(x);
    return true;
}
