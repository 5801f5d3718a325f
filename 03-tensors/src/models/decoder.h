// The parts of the decoder, for each other. They compute through the public API alone.
#pragma once

#include "nn/parts.h"

#include <gradus/gpt.h>
#include <gradus/ops.h>

// ---- config.c

// What a family calls its parts.
typedef struct gr_part_names {
    const char *token_table, *blocks, *final_norm;
    const char *attention_norm, *attention, *network_norm, *gate, *expand, *contract; // in a block
} gr_part_names;

const gr_part_names *gr_names_of(const gr_gpt_config *config);

// Checks a configuration, and fills in its defaults.
bool gr_complete_config(gr_context *context, gr_gpt_config *config);

// How much of a pair's own frequency is left by scaling, from 0 to 1.
double gr_unscaled_share(const gr_rope_config *rope, double frequency);

// Fills in the head_size / 2 frequencies of RoPE.
void gr_rope_frequencies(const gr_gpt_config *config, float *frequencies);

// ---- weights.c

// Makes parameters: those of `source` or, if that is NULL, starting values.
typedef struct gr_builder {
    gr_module *module;
    gr_gpt_config config;
    gr_weight_source *source;
    void *user;
    double deviation;
    double residual_deviation; // of the weights that write to the residual stream
} gr_builder;

// For one of GPT-2's layers on its own. Failing leaves the builder's module NULL.
gr_builder gr_layer_builder(gr_module *module, int64_t width, int heads);

// Layer norm, or with no bias RMSNorm.
typedef struct gr_norm {
    gr_tensor *weight, *bias;
    double epsilon;
} gr_norm;

// Each adds "<parent>.<name>.weight", and the bias beside it if there is one.
gr_tensor *gr_build_table(const gr_builder *builder, const char *name, int64_t rows);
gr_norm gr_build_norm(const gr_builder *builder, const char *parent, const char *name,
                      int64_t width);
gr_linear *gr_build_linear(const gr_builder *builder, const char *parent, const char *name,
                           gr_shape weight, bool has_bias, double deviation);

static inline gr_tensor *gr_apply_norm(gr_norm norm, gr_tensor *x) {
    return norm.bias ? gr_normalize(x, norm.weight, norm.bias, norm.epsilon)
                     : gr_rms_norm(x, norm.weight, norm.epsilon);
}

// ---- attention.c

// What the layers of one call share.
typedef struct gr_pass {
    gr_context *context;
    gr_cache *cache;      // NULL, or one that is in a step
    gr_tensor *rotations; // RoPE's, for [batch, time, heads, size], or NULL
    double attention_dropout, residual_dropout;
} gr_pass;

// For block `number`.
gr_attention *gr_build_attention(const gr_builder *builder, const char *name, int number);
gr_tensor *gr_apply_attention(const gr_attention *layer, gr_tensor *x, const gr_pass *pass);

// The pass of one layer on its own, which checks x and begins the cache's step.
gr_pass gr_begin_lone_pass(const gr_call *call, const gr_attention *layer, double dropout,
                           gr_cache *cache);

// ---- block.c

gr_block *gr_build_block(const gr_builder *builder, const char *name, int number);

// A block's two halves. Their temporaries stay in the caller's scope.
gr_tensor *gr_add_attention(const gr_block *block, gr_tensor *x, const gr_pass *pass);
gr_tensor *gr_add_network(const gr_block *block, gr_tensor *x, const gr_pass *pass);
