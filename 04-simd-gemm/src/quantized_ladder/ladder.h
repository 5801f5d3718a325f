// The ladder of products with quantized weights. Between its lowest rung and its top, a rung
// computes some of the outputs for all tokens, and the threads take equal shares of the outputs.
#pragma once

#include "harness/stage.h"

enum { GR_HALF_BLOCK = GR_BLOCK_LENGTH / 2 };

// A block of activations, rounded to 8 bits: activation p is about scale · values[p].
typedef struct gr_q8_block {
    int8_t values[GR_BLOCK_LENGTH]; // from −127 to 127
    float scale;
    int32_t sum; // of the values
} gr_q8_block;

typedef struct gr_layer_share {
    int64_t tokens, outputs;
    int64_t blocks;             // in a row of activations, and in a row of weights
    const float *activations;   // tokens × blocks × GR_BLOCK_LENGTH
    const gr_q8_block *rounded; // tokens × blocks, for a rung that rounds
    const gr_q4_block *weights; // outputs × blocks
    float *output;              // tokens × outputs, with rows `output_stride` apart
    int64_t output_stride;
} gr_layer_share;

// The last two need AVX2, and only x86-64 has them.
typedef void gr_share_rung(const gr_layer_share *share);
gr_share_rung gr_multiply_decoding, gr_multiply_integers, gr_multiply_simd,
    gr_multiply_unpacking_once;

gr_job *gr_start_f32_layer(const gr_quantized_problem *problem, gr_error *error);
bool gr_run_tuned_layer(const gr_quantized_problem *problem, gr_error *error);

// Rounds GR_BLOCK_LENGTH finite activations.
gr_q8_block gr_round_block(const float *activations);

// The dot product of what the two blocks stand for.
float gr_block_dot(const gr_q4_block *weights, const gr_q8_block *activations);

// The stage's two entries.
bool gr_cpu_quantized_rung(const char *device, int index, gr_rung_info *info);
gr_job *gr_cpu_start_quantized(const char *device, int rung, const gr_quantized_problem *problem,
                               gr_error *error);
