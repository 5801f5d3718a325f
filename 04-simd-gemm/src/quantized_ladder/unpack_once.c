// Unpack a block of weights once for a tile of tokens, whose sums stay in registers.
#include "quantized_ladder/simd.h"

#include "kernel.h"

enum { TILE = 8 };

GR_INLINE void multiply_tile(const gr_layer_share *s, int64_t j, int64_t first, int64_t tokens) {
    __m256 sums[TILE] = {0};
    for (int64_t b = 0; b < s->blocks; b++) {
        unpacked_block weights = unpack_block(&s->weights[j * s->blocks + b]);
        GR_UNROLL
        for (int64_t i = 0; i < tokens; i++)
            sums[i] = add_block(sums[i], weights, &s->rounded[(first + i) * s->blocks + b]);
    }
    GR_UNROLL
    for (int64_t i = 0; i < tokens; i++)
        s->output[(first + i) * s->output_stride + j] = add_lanes(sums[i]);
}

void gr_multiply_unpacking_once(const gr_layer_share *s) {
    for (int64_t j = 0; j < s->outputs; j++) {
        int64_t i = 0;
        for (; i + TILE <= s->tokens; i += TILE)
            multiply_tile(s, j, i, TILE);
        for (; i < s->tokens; i++)
            multiply_tile(s, j, i, 1);
    }
}
