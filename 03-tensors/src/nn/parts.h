// All that a model needs beyond the public API: the frame that signs its failures, the checks that
// it shares with the layers, and memory that ends with its module. None of it computes anything.
#pragma once

#include "tensor/call.h"

#include <gradus/layers.h>

// ---- module.c

// Zeroed memory that is freed with the module. The struct in it starts with a gr_owned.
void *gr_module_part(gr_module *module, size_t size);

// ---- parts.c

typedef struct gr_name {
    char text[256];
} gr_name;

// "<parent>.<child>", or the child alone if the parent's name is empty.
gr_name gr_child_name(gr_module *module, const char *parent, const char *child);

// Refuses a size below 1, or so large that a small multiple of it could overflow.
bool gr_check_size(gr_context *context, const char *what, int64_t size);
bool gr_check_heads(gr_context *context, int64_t width, int heads);

// Refuses a negative time, and counts, which may be NULL, outside [0, time].
bool gr_check_counts(gr_context *context, const int64_t *counts, int64_t batch, int64_t time);

// Refuses a cache of another context. It may be NULL.
bool gr_check_cache(gr_context *context, const gr_cache *cache);

// Keeps a cache, which may be NULL, from growing past its model's context. A replay minds only the
// capacity.
void gr_bound_cache(gr_cache *cache, int64_t model_context);

// Enters a layer's forward pass. `layer` is NULL if it could not be made.
bool gr_enter_layer(gr_call *call, const void *layer);
