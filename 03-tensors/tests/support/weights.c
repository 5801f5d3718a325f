// Drawing blocks and inputs.
#include "weights.h"

#include "base/alloc.h"
#include "base/random.h"

#include <math.h>
#include <string.h>

enum { RUN = 32 };

// Where a block has numbers of 16 bits, and the largest whole number that each is multiplied by.
static const struct {
    int offset, factor;
} halves[GR_WEIGHT_FORMATS][2] = {
    [GR_WEIGHTS_F16] = {{0, 1}},
    [GR_WEIGHTS_BF16] = {{0, 1}},
    [GR_WEIGHTS_Q8_0] = {{0, 128}},
    [GR_WEIGHTS_Q4_0] = {{0, 8}},
    [GR_WEIGHTS_Q5_0] = {{0, 16}},
    [GR_WEIGHTS_Q4_1] = {{0, 15}, {2, 1}},
    [GR_WEIGHTS_Q5_1] = {{0, 31}, {2, 1}},
    [GR_WEIGHTS_Q4_K] = {{0, 63 * 15}, {2, 63}},
    [GR_WEIGHTS_Q5_K] = {{0, 63 * 31}, {2, 63}},
    [GR_WEIGHTS_Q6_K] = {{208, 128 * 32}},
};

void *random_blocks(gr_weight_format format, int64_t count, uint64_t seed) {
    gr_random random = {seed};
    size_t bytes = gr_weight_bytes(format, count);
    uint8_t *blocks = must_allocate((int64_t)bytes, 1);
    for (size_t i = 0; i < bytes; i++)
        blocks[i] = (uint8_t)gr_random_next(&random);
    for (size_t at = 0; at < bytes; at += (size_t)gr_layout_of_weights(format).block_bytes) {
        for (int i = 0; i < 2 && halves[format][i].factor; i++) {
            float scale = (float)(gr_random_uniform(&random, -1, 1) / halves[format][i].factor);
            uint16_t bits =
                format == GR_WEIGHTS_BF16 ? gr_f32_to_bf16(scale) : gr_f32_to_f16(scale);
            memcpy(blocks + at + halves[format][i].offset, &bits, sizeof bits);
        }
    }
    return blocks;
}

gr_tensor *formatted_tensor(gr_context *owner, gr_weight_format format, gr_shape shape,
                            const void *blocks) {
    gr_tensor *weights = gr_empty_weights(owner, format, shape);
    if (gr_count(weights) > 0)
        gr_put_weights(weights, 0, blocks, weights->storage->bytes);
    return weights;
}

gr_tensor *random_weights(gr_context *owner, gr_weight_format format, gr_shape shape,
                          uint64_t seed) {
    void *blocks = random_blocks(format, gr_shape_count(&shape), seed);
    gr_tensor *weights = formatted_tensor(owner, format, shape, blocks);
    gr_free(blocks);
    return weights;
}

gr_tensor *plain_weights(gr_context *owner, gr_weight_format format, gr_shape shape,
                         uint64_t seed) {
    int64_t count = gr_shape_count(&shape);
    void *blocks = random_blocks(format, count, seed);
    float *values = must_allocate(count, sizeof *values);
    gr_decode_weights(format, blocks, 0, count, values);
    gr_tensor *weights = gr_from(owner, GR_F32, shape, values);
    gr_free(values);
    gr_free(blocks);
    return weights;
}

double *exact_values(int64_t count, uint64_t seed) {
    gr_random random = {seed};
    double *values = must_allocate(count, sizeof *values);
    for (int64_t first = 0; first < count; first += RUN) {
        double step =
            ldexp(gr_random_below(&random, 2) ? 1 : -1, -7 - (int)gr_random_below(&random, 3));
        int64_t largest = (int64_t)gr_random_below(&random, RUN);
        for (int64_t i = 0; i < RUN && first + i < count; i++)
            values[first + i] =
                step * (i == largest ? 127 : (double)gr_random_below(&random, 255) - 127);
    }
    return values;
}

gr_tensor *exact_inputs(gr_context *owner, gr_shape shape, uint64_t seed) {
    double *values = exact_values(gr_shape_count(&shape), seed);
    gr_tensor *inputs = tensor_of(owner, GR_F32, shape, values);
    gr_free(values);
    return inputs;
}
