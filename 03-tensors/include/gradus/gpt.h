// A GPT of any size, with GPT-2's architecture, starting weights and parameter names.
#pragma once

#include <gradus/layers.h>

typedef struct gr_gpt gr_gpt;

// Adds to `module`, which owns the result: wte.weight [vocabulary, width], wpe.weight [context,
// width], the blocks h.0 to h.<layers − 1>, and ln_f. The output layer shares wte.weight.
GR_API gr_gpt *gr_gpt_create(gr_module *module, int64_t vocabulary, int64_t context, int64_t width,
                             int heads, int layers);

// The same with zeros in place of random weights: quicker, for a model that is about to be loaded.
GR_API gr_gpt *gr_gpt_create_blank(gr_module *module, int64_t vocabulary, int64_t context,
                                   int64_t width, int heads, int layers);

// Integer tokens [batch, time] → logits [batch, time, vocabulary].
GR_API gr_tensor *gr_gpt_forward(const gr_gpt *gpt, gr_tensor *tokens);

// The rate at which gr_gpt_forward drops embeddings, attention weights and each branch's result.
// It starts at 0.
GR_API gr_status gr_gpt_set_dropout(gr_gpt *gpt, double rate);

// ---- Decoding, which has no dropout and no gradient, and keeps its logits in f32 at any precision

// One cache for all the blocks, for `batch` sequences of up to `capacity` tokens.
GR_API gr_cache *gr_gpt_cache(const gr_gpt *gpt, int64_t batch, int64_t capacity);

// Tokens [batch, time] continue what `cache` holds and are added to it; with a NULL cache they are
// the whole sequence. gr_gpt_decode gives logits [batch, time, vocabulary]. gr_gpt_next computes
// only the last position's, [batch, vocabulary]. A call that fails adds nothing.
GR_API gr_tensor *gr_gpt_decode(const gr_gpt *gpt, gr_tensor *tokens, gr_cache *cache);
GR_API gr_tensor *gr_gpt_next(const gr_gpt *gpt, gr_tensor *tokens, gr_cache *cache);
