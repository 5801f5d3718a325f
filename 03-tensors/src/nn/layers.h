// What the layers are made of, for those that are built from others.
#pragma once

#include "nn/module.h"

#include <gradus/layers.h>

struct gr_linear {
    gr_owned owned;
    char *name;
    gr_tensor *weight, *bias;
    gr_tensor *lora_a, *lora_b; // NULL without an adapter
    double lora_scale;
};

struct gr_embedding {
    gr_owned owned;
    gr_tensor *weight;
};

struct gr_cache {
    gr_owned owned;
    gr_tensor *keys, *values; // [batch, heads, capacity, width / heads]
    int64_t length;
    gr_cache *next; // in a GPT's cache, the next block's
};

// The deviations that a block's weights start with. Those that write to the residual stream have
// their own.
typedef struct gr_spread {
    double inner, residual;
} gr_spread;

#define GR_GPT2_DEVIATION 0.02

// ---- parts.c

typedef struct gr_name {
    char text[256];
} gr_name;

// "<parent>.<child>", or the child alone if the parent's name is empty.
gr_name gr_child_name(gr_module *module, const char *parent, const char *child);

// Refuses a size below 1, or so large that a small multiple of it could overflow.
bool gr_check_size(gr_context *context, const char *what, int64_t size);
bool gr_check_heads(gr_context *context, int64_t width, int heads);

// Normal values of the module's type. With a deviation of 0, nothing is drawn.
gr_tensor *gr_starting_weight(gr_module *module, gr_shape shape, double deviation);

// Enters a layer's forward pass. `layer` is NULL if it could not be made.
bool gr_enter_layer(gr_call *call, const void *layer);

// ---- Layers with normal starting weights. Each is called inside another call's frame.

gr_linear *gr_linear_build(gr_module *module, const char *name, int64_t inputs, int64_t outputs,
                           double deviation);
gr_embedding *gr_embedding_build(gr_module *module, const char *name, int64_t rows, int64_t width,
                                 double deviation);
gr_attention *gr_attention_build(gr_module *module, const char *name, int64_t width, int heads,
                                 gr_spread spread);
gr_block *gr_block_build(gr_module *module, const char *name, int64_t width, int heads,
                         gr_spread spread);

// ---- linear.c

// The linear layer whose weight is parameter `number`, or NULL.
gr_linear *gr_linear_at(const gr_module *module, size_t number);

// ---- cache.c

// Stores new keys and values behind those it holds, and replaces them with views of all.
// The length stays, for the caller to advance once nothing more can fail.
void gr_cache_append(gr_cache *cache, gr_tensor **keys, gr_tensor **values);

// Forgets all but the first `length` positions, in each cache of the chain.
void gr_cache_rewind(gr_cache *cache, int64_t length);
