// A training step of a GPT, as the cost report counts it and the benchmarks time it: forward,
// cross-entropy, backward and AdamW. It uses the public API alone.
#pragma once

#include <gradus/cost.h>
#include <gradus/gpt.h>
#include <gradus/optimizer.h>

typedef struct gr_gpt_sizes {
    int64_t vocabulary, context, width;
    int heads, layers;
} gr_gpt_sizes;

#define GR_GPT2_PRESETS "gpt2|gpt2-medium|gpt2-large|gpt2-xl"
extern const gr_gpt_sizes gr_gpt2_presets[4]; // in that order; the first has 124M weights

// All of it belongs to the context.
typedef struct gr_gpt_trainer {
    gr_context *context;
    gr_module *module;
    gr_gpt *gpt;
    gr_optimizer *optimizer;
    gr_tensor *tokens, *targets; // [batch, length] and [batch · length] of i32, zeros at first
    gr_tensor *loss;             // of the last step
} gr_gpt_trainer;

gr_gpt_trainer gr_start_gpt_trainer(gr_context *context, gr_gpt_sizes sizes, int64_t batch,
                                    int64_t length);
void gr_take_gpt_step(gr_gpt_trainer *trainer);

// On a context that counts: the cost of a step, after those that start the optimizer and the pool.
const gr_cost *gr_count_gpt_step(gr_gpt_trainer *trainer);
