// A GPT of any size, with GPT-2's architecture, starting weights and parameter names.
#pragma once

#include <gradus/layers.h>

typedef struct gr_gpt gr_gpt;

// Adds to `module`, which owns the result: wte.weight [vocabulary, width], wpe.weight [context,
// width], the blocks h.0 to h.<layers − 1>, and ln_f. The output layer shares wte.weight.
GR_API gr_gpt *gr_gpt_create(gr_module *module, int64_t vocabulary, int64_t context, int64_t width,
                             int heads, int layers);

// Integer tokens [batch, time] → logits [batch, time, vocabulary].
GR_API gr_tensor *gr_gpt_forward(const gr_gpt *gpt, gr_tensor *tokens);
