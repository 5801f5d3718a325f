// The KV cache, for the layers and the models that decode.
#pragma once

#include "tensor/core.h"

#include <gradus/layers.h>

// gr_cache_create for a model of several attention layers, inside another call's frame.
gr_cache *gr_cache_build(gr_module *module, int layers, int64_t batch, int64_t capacity,
                         int64_t width, int heads);

// One call that adds positions to a cache. Where they go is data on the device, so each call of one
// size issues the very same instructions.
typedef struct gr_decoding {
    gr_cache *cache;    // NULL if the call has none; then the rest is unset
    gr_tensor *start;   // an i32: how many positions the cache held before
    gr_tensor *places;  // [time]: start, start + 1, and so on
    gr_tensor *lengths; // [batch]: how many it holds with the new ones
    int layer;          // that appends next
    bool was_recording;
} gr_decoding;

// For an input [batch, time, ...] to `layers` layers. With a cache, no gradient is recorded until
// the end, since it would miss the part that passes through the cache.
gr_decoding gr_begin_decoding(gr_cache *cache, int layers, const gr_tensor *input);

// Stores the next layer's new keys and values, [batch, 2 · heads, time, size] with the keys' heads
// first. Returns all that the layer has room for: [batch, 2 · heads, capacity, size].
gr_tensor *gr_cache_append(gr_decoding *call, gr_tensor *fresh);

// The cache grows only here, and only if nothing has failed.
void gr_end_decoding(const gr_decoding *call);
