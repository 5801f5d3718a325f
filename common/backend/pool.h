// Keeps released buffers for the next request of their size, so that a warmed-up training step
// never asks the system for memory. Every back end puts one under its `allocate`.
#pragma once

#include "base/error.h"

#include <stddef.h>

// A back end's buffer starts with this.
typedef struct gr_pool_block {
    size_t bytes;
    struct gr_pool_block *next_idle;
} gr_pool_block;

enum { GR_POOL_CLASSES = 64 * 16 };

// Set the first three fields and zero the rest.
typedef struct gr_pool {
    void *owner;
    gr_pool_block *(*create)(void *owner, size_t bytes, gr_error *error);
    void (*destroy)(void *owner, gr_pool_block *block);

    gr_pool_block *idle[GR_POOL_CLASSES];
    size_t idle_bytes, used_bytes, peak_used_bytes;
    bool pinned; // recorded work still uses the idle blocks, so none is destroyed
} gr_pool;

// A block of at least `bytes`, and at most a sixteenth more once past 1 KiB.
gr_pool_block *gr_pool_take(gr_pool *pool, size_t bytes, gr_error *error);
void gr_pool_give(gr_pool *pool, gr_pool_block *block);

// Stops counting a block that was taken and will never be given back.
void gr_pool_forget(gr_pool *pool, const gr_pool_block *block);

// Destroys the idle blocks, unless they are pinned.
void gr_pool_trim(gr_pool *pool);

// While work is recorded to be run again, its scratch memory must come from a pool of its own. This
// makes `own` an empty, pinned pool like `pool`.
void gr_pool_start_own(gr_pool *own, const gr_pool *pool);
void gr_pool_swap(gr_pool *a, gr_pool *b);
