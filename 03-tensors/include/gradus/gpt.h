// The decoder: a GPT of any size, which a configuration makes into GPT-2, Llama 2 or 3, Qwen2 or
// Qwen3. Its parameters have the names that transformers gives them.
#pragma once

#include <gradus/layers.h>

typedef struct gr_gpt gr_gpt;

typedef enum gr_gpt_family {
    // Learned positions, layer norm, an MLP of two layers, and biases throughout.
    // wte.weight, wpe.weight, h.0.ln_1.weight, h.0.attn.c_attn.weight, ..., ln_f.bias
    GR_FAMILY_GPT2,
    // RoPE, RMSNorm and a gated MLP. Qwen2 sets `qkv_bias`, and Qwen3 `qk_norm`.
    // model.embed_tokens.weight, model.layers.0.self_attn.q_proj.weight, ..., model.norm.weight
    GR_FAMILY_LLAMA,
} gr_gpt_family;

typedef enum gr_activation {
    GR_ACTIVATION_OF_FAMILY, // gr_gelu_tanh in GPT-2, and gr_silu in Llama
    GR_ACTIVATION_GELU_TANH,
    GR_ACTIVATION_GELU,
    GR_ACTIVATION_RELU,
    GR_ACTIVATION_SILU,
} gr_activation;

// RoPE turns pair i of a head by the position times the frequency theta^(−2i / head_size).
typedef struct gr_rope_config {
    double theta;  // 10,000
    double factor; // 1. Each frequency is divided by it: linear scaling.
    // Llama 3's scaling, if `original_context` is not 0. `factor` then slows only the pairs that
    // make fewer than `low_frequency_factor` turns in that many positions, and none that makes more
    // than `high_frequency_factor`. The ones between get a blend.
    int64_t original_context;
    double low_frequency_factor, high_frequency_factor;
    // NULL, or head_size / 2 further divisors, as in GGUF's rope_freqs.weight. They are copied.
    const float *divisors;
    // Pair i is elements 2i and 2i + 1, as in GGUF's llama files, and not i and i + head_size / 2.
    bool interleaved;
} gr_rope_config;

// A number that is left at 0 takes the value beside it.
typedef struct gr_gpt_config {
    gr_gpt_family family;
    int64_t vocabulary, context, width;
    int heads, layers;
    int64_t hidden; // the MLP's width: 4 · width
    double epsilon; // the norms': 1e-5
    gr_activation activation;
    double attention_scale; // 1 / √head_size
    bool scale_by_layer;    // block i divides that scale by i + 1
    bool separate_head;     // the output layer is lm_head.weight, and not the token table again
    double deviation;       // of the random starting weights: 0.02

    // The rest are Llama's. GPT-2 has all three biases whatever these say, and refuses the others.
    bool qkv_bias, output_bias, mlp_bias;
    int key_heads;     // heads. Neighbouring heads share one, if there are fewer.
    int64_t head_size; // width / heads
    bool qk_norm;      // RMSNorm of each head's query and key, before RoPE
    gr_rope_config rope;
} gr_gpt_config;

// Adds the parameters, with random weights, to `module`, which owns the result.
GR_API gr_gpt *gr_gpt_from_config(gr_module *module, const gr_gpt_config *config);

// Gives the parameter `name`, of that shape, or NULL if it cannot. A linear layer's weight is
// [outputs, inputs]. Each call has a scope of its own.
typedef gr_tensor *gr_weight_source(void *user, const char *name, gr_shape shape);

// gr_gpt_from_config with the weights of `source`, which the module takes over as
// gr_module_register does: with no copy, and frozen if they are in a weight format.
GR_API gr_gpt *gr_gpt_from_weights(gr_module *module, const gr_gpt_config *config,
                                   gr_weight_source *source, void *user);

// GPT-2, with random weights or, for a model that is about to be loaded, with zeros.
GR_API gr_gpt *gr_gpt_create(gr_module *module, int64_t vocabulary, int64_t context, int64_t width,
                             int heads, int layers);
GR_API gr_gpt *gr_gpt_create_blank(gr_module *module, int64_t vocabulary, int64_t context,
                                   int64_t width, int heads, int layers);

// The model's own copy of its configuration, with the defaults filled in. NULL for NULL.
GR_API const gr_gpt_config *gr_gpt_config_of(const gr_gpt *gpt);

// Integer tokens [batch, time] → logits [batch, time, vocabulary].
GR_API gr_tensor *gr_gpt_forward(const gr_gpt *gpt, gr_tensor *tokens);

// The rates at which gr_gpt_forward drops embeddings, attention weights and each branch's result:
// one for all three, or one for each. They start at 0.
GR_API gr_status gr_gpt_set_dropout(gr_gpt *gpt, double rate);
GR_API gr_status gr_gpt_set_dropouts(gr_gpt *gpt, double embedding, double attention,
                                     double residual);

// ---- Decoding, which has no dropout and no gradient, and keeps its logits in f32 at any precision

// One cache for all the blocks, for `batch` sequences of up to `capacity` tokens. It is in f16 if
// the model has weights in a format, and otherwise in the module's type.
GR_API gr_cache *gr_gpt_cache(const gr_gpt *gpt, int64_t batch, int64_t capacity);

// Each row of tokens [batch, time] continues what its row of `cache` holds, and is added to it;
// with a NULL cache it is the whole sequence. gr_gpt_decode gives logits [batch, time, vocabulary].
// gr_gpt_next computes only the last position's, [batch, vocabulary]. A call that fails adds
// nothing.
GR_API gr_tensor *gr_gpt_decode(const gr_gpt *gpt, gr_tensor *tokens, gr_cache *cache);
GR_API gr_tensor *gr_gpt_next(const gr_gpt *gpt, gr_tensor *tokens, gr_cache *cache);

// gr_gpt_next for texts of different lengths. Row r has counts[r] tokens, from 0 to time, and then
// padding, which may be any valid id. Its logits are those after its last token; with none, they
// mean nothing. The cache must have room for the padding too, but does not keep it.
GR_API gr_tensor *gr_gpt_next_ragged(const gr_gpt *gpt, gr_tensor *tokens, const int64_t *counts,
                                     gr_cache *cache);
