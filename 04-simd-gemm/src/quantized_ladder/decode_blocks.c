// Leave the weights in their blocks, and turn each into a float only as it is multiplied.
#include "quantized_ladder/ladder.h"

#include "backend/element.h"

static float block_dot(const gr_q4_block *weights, const float *activations) {
    float sum = 0;
    for (int p = 0; p < GR_HALF_BLOCK; p++) {
        int low = (weights->pairs[p] & 15) - 8, high = (weights->pairs[p] >> 4) - 8;
        sum += (float)low * activations[p] + (float)high * activations[p + GR_HALF_BLOCK];
    }
    return gr_f16_to_f32(weights->scale) * sum;
}

void gr_multiply_decoding(const gr_layer_share *s) {
    for (int64_t j = 0; j < s->outputs; j++)
        for (int64_t i = 0; i < s->tokens; i++) {
            float sum = 0;
            for (int64_t b = 0; b < s->blocks; b++)
                sum += block_dot(&s->weights[j * s->blocks + b],
                                 &s->activations[(i * s->blocks + b) * GR_BLOCK_LENGTH]);
            s->output[i * s->output_stride + j] = sum;
        }
}
