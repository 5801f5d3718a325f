// Multiply a block's 32 bytes in one instruction, and add the lanes only at the end of a row.
#include "quantized_ladder/simd.h"

void gr_multiply_simd(const gr_layer_share *s) {
    for (int64_t j = 0; j < s->outputs; j++)
        for (int64_t i = 0; i < s->tokens; i++) {
            __m256 sums = _mm256_setzero_ps();
            for (int64_t b = 0; b < s->blocks; b++)
                sums = add_block(sums, unpack_block(&s->weights[j * s->blocks + b]),
                                 &s->rounded[i * s->blocks + b]);
            s->output[i * s->output_stride + j] = add_lanes(sums);
        }
}
