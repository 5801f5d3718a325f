// The small model that these tests train: a token's embedding, a layer norm, and a guess at the
// next.
#pragma once

#include <gradus/layers.h>
#include <gradus/optimizer.h>

enum { TOKENS = 6, WIDTH = 4, PUPIL_WEIGHTS = 2 * TOKENS * WIDTH + 2 * WIDTH + TOKENS };
enum { LONGEST_BATCH = 1024 };
#define PUPIL_RATE 0.001

typedef struct pupil {
    gr_context *context;
    gr_module *module;
    gr_embedding *embedding;
    gr_layer_norm *norm;
    gr_linear *guess;
    gr_optimizer *optimizer;
} pupil;

// In its context, and always with the same weights.
void build_pupil(pupil *self);

// Zeroes the gradients, and computes them for `rows` × `columns` tokens. Returns the loss.
gr_tensor *study(const pupil *self, int64_t rows, int64_t columns);

// That, and the optimizer's step.
void train_pupil(const pupil *self, int64_t rows, int64_t columns);

void read_weights(const pupil *self, float weights[PUPIL_WEIGHTS]);
