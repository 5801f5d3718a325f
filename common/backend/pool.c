// A free list for each size class.
#include "backend/pool.h"

#include <stdint.h>

// Idle memory up to this much is never worth giving back.
static const size_t always_kept_bytes = (size_t)64 << 20;

// Rounds `*bytes` up to one of sixteen steps between two powers of two, and numbers that step.
static int size_class(size_t *bytes) {
    int shift = 6;
    while ((*bytes - 1) >> shift >= 32)
        shift++;
    size_t steps = ((*bytes - 1) >> shift) + 1;
    *bytes = steps << shift;
    return 16 * (shift - 6) + (int)steps;
}

static gr_pool_block *create_block(gr_pool *pool, size_t bytes, gr_error *error) {
    // Shapes that keep changing would otherwise leave a block behind in every class.
    if (pool->idle_bytes > always_kept_bytes + 2 * pool->peak_used_bytes)
        gr_pool_trim(pool);

    gr_error first_try = {0};
    gr_pool_block *block = pool->create(pool->owner, bytes, &first_try);
    if (!block) {
        gr_pool_trim(pool);
        block = pool->create(pool->owner, bytes, error);
    }
    if (block)
        block->bytes = bytes;
    return block;
}

gr_pool_block *gr_pool_take(gr_pool *pool, size_t bytes, gr_error *error) {
    if (bytes == 0 || bytes > PTRDIFF_MAX) {
        gr_fail(error, GR_NO_MEMORY, "cannot allocate %zu bytes", bytes);
        return NULL;
    }
    gr_pool_block **idle = &pool->idle[size_class(&bytes)];
    gr_pool_block *block = *idle;
    if (block) {
        *idle = block->next_idle;
        pool->idle_bytes -= bytes;
    } else {
        block = create_block(pool, bytes, error);
        if (!block)
            return NULL;
    }
    pool->used_bytes += bytes;
    if (pool->used_bytes > pool->peak_used_bytes)
        pool->peak_used_bytes = pool->used_bytes;
    return block;
}

void gr_pool_give(gr_pool *pool, gr_pool_block *block) {
    size_t bytes = block->bytes;
    gr_pool_block **idle = &pool->idle[size_class(&bytes)];
    block->next_idle = *idle;
    *idle = block;
    pool->used_bytes -= bytes;
    pool->idle_bytes += bytes;
}

void gr_pool_forget(gr_pool *pool, const gr_pool_block *block) {
    pool->used_bytes -= block->bytes;
}

void gr_pool_trim(gr_pool *pool) {
    if (pool->pinned)
        return;
    for (int i = 0; i < GR_POOL_CLASSES; i++) {
        while (pool->idle[i]) {
            gr_pool_block *block = pool->idle[i];
            pool->idle[i] = block->next_idle;
            pool->destroy(pool->owner, block);
        }
    }
    pool->idle_bytes = 0;
}

void gr_pool_start_own(gr_pool *own, const gr_pool *pool) {
    *own = (gr_pool){pool->owner, pool->create, pool->destroy, .pinned = true};
}

void gr_pool_swap(gr_pool *a, gr_pool *b) {
    gr_pool first = *a;
    *a = *b;
    *b = first;
}
