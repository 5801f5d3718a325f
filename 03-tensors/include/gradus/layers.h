// Layers. Creating one adds its parameters to a module, under PyTorch's names and shapes and,
// unless it says otherwise, with PyTorch's starting distribution. The module owns the layer.
#pragma once

#include <gradus/module.h>

// x [..., inputs] → [..., outputs]. Parameters: <name>.weight [outputs, inputs], <name>.bias.
typedef struct gr_linear gr_linear;
GR_API gr_linear *gr_linear_create(gr_module *module, const char *name, int64_t inputs,
                                   int64_t outputs);
GR_API gr_tensor *gr_linear_forward(const gr_linear *layer, gr_tensor *x);

// A layer of these weights, which the module takes over as gr_module_register does. `bias` may be
// NULL. A weight that is a parameter of the module already is shared, and takes no adapter.
GR_API gr_linear *gr_linear_from(gr_module *module, const char *name, gr_tensor *weight,
                                 gr_tensor *bias);

// gr_linear_forward with no gradient, and a result that no precision stores in f16 or bf16.
GR_API gr_tensor *gr_linear_unrounded(const gr_linear *layer, gr_tensor *x);

// Integers [...] → their rows [..., width] of <name>.weight [rows, width].
typedef struct gr_embedding gr_embedding;
GR_API gr_embedding *gr_embedding_create(gr_module *module, const char *name, int64_t rows,
                                         int64_t width);
GR_API gr_tensor *gr_embedding_forward(const gr_embedding *layer, gr_tensor *indices);

// gr_normalize of x [..., width], with an epsilon of 1e-5. Parameters: <name>.weight, <name>.bias.
typedef struct gr_layer_norm gr_layer_norm;
GR_API gr_layer_norm *gr_layer_norm_create(gr_module *module, const char *name, int64_t width);
GR_API gr_tensor *gr_layer_norm_forward(const gr_layer_norm *layer, gr_tensor *x);

// ---- The KV cache: the keys and values that attention has computed so far, for each row of a
// batch. It takes all its memory when it is made, and the module owns it. Each row has a length of
// its own, which is data on the device, so a replay of a call adds to the cache as the call would.

typedef struct gr_cache gr_cache;

// For one attention layer, in the module's type.
GR_API gr_cache *gr_cache_create(gr_module *module, int64_t batch, int64_t capacity, int64_t width,
                                 int heads);
// For `layers` layers whose keys are each [batch, key heads, capacity, head size]. `stored` is the
// module's type or, in a module of f32, GR_F16: then whatever is beyond ±65504 is taken as that.
GR_API gr_cache *gr_cache_create_layers(gr_module *module, int layers, gr_shape keys,
                                        gr_dtype stored);
GR_API void gr_cache_destroy(gr_cache *cache);

// How many positions its longest row holds, how many one row does, and how many each has room for.
GR_API int64_t gr_cache_length(const gr_cache *cache);
GR_API int64_t gr_cache_row_length(const gr_cache *cache, int64_t row);
GR_API int64_t gr_cache_capacity(const gr_cache *cache);

// Forget every position; forget those of each row from `length` on.
GR_API void gr_cache_reset(gr_cache *cache);
GR_API gr_status gr_cache_truncate(gr_cache *cache, int64_t length);

// Raises the capacity to at least `capacity`, and keeps what the cache holds. If that moves it to
// new memory, the replays that were captured with it are refused from then on. A decoder's
// cache cannot grow past its context.
GR_API gr_status gr_cache_reserve(gr_cache *cache, int64_t capacity);

// A step of a decoder of your own is gr_cache_begin, gr_cache_attend for each layer in turn, and
// gr_cache_end. No gradient is recorded in between.
//
// The step has `time` positions for each of `batch` rows. `counts` is NULL, or says for each row
// how many of those it keeps; the rest are padding. Returns the positions, i32 [batch, time].
GR_API gr_tensor *gr_cache_begin(gr_cache *cache, int layers, int64_t batch, int64_t time,
                                 const int64_t *counts);
// Stores key and value [batch, key heads, time, size], and gives the causal attention of query
// [batch, heads, time, size] to all that its rows then hold. The rest is as in
// gr_scaled_dot_product_attention.
GR_API gr_tensor *gr_cache_attend(gr_cache *cache, gr_tensor *query, gr_tensor *key,
                                  gr_tensor *value, double dropout, double scale);
// The rows grow only here, and only if nothing has failed. Call it even if something has.
GR_API gr_status gr_cache_end(gr_cache *cache);

// ---- GPT-2's layers. Both map x [batch, time, width] to the same shape, and start as GPT-2's do:
// weights normal with a deviation of 0.02, and biases zero.
//
// `dropout` is a rate, 0 to evaluate. With a NULL `cache`, x is a whole sequence. Otherwise x
// continues what the cache holds and is added to it, and the result has no gradient.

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
// A weight that is read-only or in a format is replaced by a plain one, which takes more memory.
GR_API gr_status gr_lora_merge(gr_module *module);
