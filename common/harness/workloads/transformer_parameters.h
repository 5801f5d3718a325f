// The tensors in a transformer's flat array of parameters.
#pragma once

#include "base/random.h"
#include "harness/stage.h"

typedef struct gr_transformer_tensor {
    char name[48]; // "h.0.attn.c_attn.weight"
    int64_t count;
    double centre, spread; // of its starting values
} gr_transformer_tensor;

// Describes tensor number `index`, in the array's order. Returns false past the last.
bool gr_transformer_tensor_at(const gr_transformer_shape *shape, int index,
                              gr_transformer_tensor *tensor);

int64_t gr_transformer_parameter_count(const gr_transformer_shape *shape);

// Unlike GPT-2's starting weights, these have no zeros or ones and make attention uneven, so that
// every term of the model shows in the first step.
void gr_transformer_fill(const gr_transformer_shape *shape, gr_random *random, float *parameters);
