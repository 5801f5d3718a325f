// What a KV cache is made of. cache.c keeps its lengths, and cache_step.c writes and reads it.
#pragma once

#include "tensor/core.h"

#include <gradus/layers.h>

enum { GR_CACHE_TIME_AXIS = 2 };

// From gr_cache_begin to gr_cache_end. Where the new positions go is data on the device, so each
// step of one size issues the very same instructions.
typedef struct gr_cache_step {
    bool is_open, was_recording;
    int layer; // that stores next
    int64_t time;
    gr_tensor *starts;  // i32 [batch, 1]: how many positions each row held before
    gr_tensor *counted; // [batch, time + 1]: start, start + 1, and so on
    gr_tensor *is_kept; // [batch, 1, time, 1]: 0 for padding. NULL if there is none.
} gr_cache_step;

struct gr_cache {
    gr_owned owned;
    gr_context *context;
    gr_dtype dtype; // of the keys as they are given
    int layers;
    int64_t batch, capacity;
    int64_t model_context;     // which the capacity may not pass, or 0
    int32_t *lengths, *counts; // of each row: what it holds, and what the step will add
    // Scatter adds, so the positions past a length must hold zeros. A failed step may spoil those.
    bool is_spoiled;
    gr_cache_step step;
    gr_owned *captured;  // what replays will do to it
    gr_tensor *stores[]; // [batch, 2 · key heads, capacity, head size], with the keys' heads first
};

// Refuses a step of `time` positions that does not fit, and clears up after one that failed.
bool gr_cache_make_room(gr_cache *cache, int64_t time);

// Adds the step's counts to the lengths, and has a replay that is being captured do the same.
void gr_cache_advance(gr_cache *cache);
