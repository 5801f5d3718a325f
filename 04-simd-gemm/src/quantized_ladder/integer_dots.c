// Round the activations to 8 bits too. A block's 32 products are then those of small integers.
#include "quantized_ladder/ladder.h"

#include "backend/element.h"

#include <math.h>

gr_q8_block gr_round_block(const float *activations) {
    float largest = 0;
    for (int p = 0; p < GR_BLOCK_LENGTH; p++)
        largest = fabsf(activations[p]) > largest ? fabsf(activations[p]) : largest;
    gr_q8_block block = {.scale = largest / 127};
    for (int p = 0; largest > 0 && p < GR_BLOCK_LENGTH; p++) {
        block.values[p] = (int8_t)lrintf(activations[p] / largest * 127);
        block.sum += block.values[p];
    }
    return block;
}

float gr_block_dot(const gr_q4_block *weights, const gr_q8_block *activations) {
    int8_t codes[GR_BLOCK_LENGTH];
    for (int p = 0; p < GR_HALF_BLOCK; p++) {
        codes[p] = (int8_t)(weights->pairs[p] & 15);
        codes[p + GR_HALF_BLOCK] = (int8_t)(weights->pairs[p] >> 4);
    }
    int32_t sum = 0;
    for (int p = 0; p < GR_BLOCK_LENGTH; p++)
        sum += codes[p] * activations->values[p];
    sum -= 8 * activations->sum;
    return gr_f16_to_f32(weights->scale) * activations->scale * (float)sum;
}

void gr_multiply_integers(const gr_layer_share *s) {
    for (int64_t j = 0; j < s->outputs; j++)
        for (int64_t i = 0; i < s->tokens; i++) {
            float sum = 0;
            for (int64_t b = 0; b < s->blocks; b++)
                sum += gr_block_dot(&s->weights[j * s->blocks + b], &s->rounded[i * s->blocks + b]);
            s->output[i * s->output_stride + j] = sum;
        }
}
