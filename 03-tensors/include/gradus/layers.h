// Layers. Creating one adds its parameters to a module, under PyTorch's names and shapes and,
// unless it says otherwise, with PyTorch's starting distribution. The module owns the layer.
#pragma once

#include <gradus/module.h>

// x [..., inputs] → [..., outputs]. Parameters: <name>.weight [outputs, inputs], <name>.bias.
typedef struct gr_linear gr_linear;
GR_API gr_linear *gr_linear_create(gr_module *module, const char *name, int64_t inputs,
                                   int64_t outputs);
GR_API gr_tensor *gr_linear_forward(const gr_linear *layer, gr_tensor *x);

// Integers [...] → their rows [..., width] of <name>.weight [rows, width].
typedef struct gr_embedding gr_embedding;
GR_API gr_embedding *gr_embedding_create(gr_module *module, const char *name, int64_t rows,
                                         int64_t width);
GR_API gr_tensor *gr_embedding_forward(const gr_embedding *layer, gr_tensor *indices);

// gr_normalize of x [..., width], with an epsilon of 1e-5. Parameters: <name>.weight, <name>.bias.
typedef struct gr_layer_norm gr_layer_norm;
GR_API gr_layer_norm *gr_layer_norm_create(gr_module *module, const char *name, int64_t width);
GR_API gr_tensor *gr_layer_norm_forward(const gr_layer_norm *layer, gr_tensor *x);

// ---- The transformer's layers. Both map x [batch, time, width] to the same shape, and start as
// GPT-2's do: weights normal with a deviation of 0.02, and biases zero.
//
// `dropout` is a rate, 0 to evaluate. With a NULL `cache`, x is a whole sequence. Otherwise x
// continues what the cache holds and is added to it, and the result has no gradient.

// The keys and values that one attention layer has computed so far. It takes all its memory when it
// is made, and the module owns it. A replay of a call adds to the cache as the call would.
typedef struct gr_cache gr_cache;
GR_API gr_cache *gr_cache_create(gr_module *module, int64_t batch, int64_t capacity, int64_t width,
                                 int heads);
GR_API void gr_cache_destroy(gr_cache *cache);
GR_API int64_t gr_cache_length(const gr_cache *cache); // how many positions it holds
GR_API void gr_cache_reset(gr_cache *cache);

// Causal multi-head attention, of the linear layers <name>.c_attn and <name>.c_proj.
typedef struct gr_attention gr_attention;
GR_API gr_attention *gr_attention_create(gr_module *module, const char *name, int64_t width,
                                         int heads);
GR_API gr_tensor *gr_attention_forward(const gr_attention *layer, gr_tensor *x, double dropout,
                                       gr_cache *cache);

// x += attn(ln_1(x)), then x += mlp.c_proj(gelu_tanh(mlp.c_fc(ln_2(x)))), all under <name>.
typedef struct gr_block gr_block;
GR_API gr_block *gr_block_create(gr_module *module, const char *name, int64_t width, int heads);
GR_API gr_tensor *gr_block_forward(const gr_block *layer, gr_tensor *x, double dropout,
                                   gr_cache *cache);

// ---- LoRA. Both calls change what is trained, so the module's optimizers start afresh.

// Gives an adapter to each linear layer whose name is `target` or ends in ".<target>". The layer
// then adds (alpha / rank) · x·Aᵀ·Bᵀ to its result. The new parameters are PEFT's:
// <name>.lora_A.weight [rank, inputs], and <name>.lora_B.weight [outputs, rank], which starts at
// zero. A module's first adapter freezes everything else in it.
GR_API gr_status gr_lora_attach(gr_module *module, const char *target, int64_t rank, double alpha);

// Merges every adapter into its layer's weight, frees its two parameters and thaws the module.
GR_API gr_status gr_lora_merge(gr_module *module);
