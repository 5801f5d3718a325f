// Host memory, counted.
#include "base/alloc.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

static atomic_uint_fast64_t allocations;

// Counts a request and returns its size in bytes, or 0 if it cannot be met.
static size_t request(size_t count, size_t size) {
    atomic_fetch_add_explicit(&allocations, 1, memory_order_relaxed);
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX)
        return 0;
    return bytes ? bytes : 1;
}

void *gr_alloc(size_t count, size_t size) {
    size_t bytes = request(count, size);
    return bytes ? calloc(1, bytes) : NULL;
}

void *gr_alloc_aligned(size_t count, size_t size) {
    size_t bytes = request(count, size);
    bool huge = bytes >= HUGE_PAGE;
    void *block = NULL;
    if (!bytes || posix_memalign(&block, huge ? HUGE_PAGE : GR_ALIGNMENT, bytes) != 0)
        return NULL;
#ifdef MADV_HUGEPAGE
    // Huge pages are several times cheaper to touch first, and spare the TLB from then on.
    if (huge)
        madvise(block, bytes / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
#endif
    return block;
}

void *gr_resize(void *block, size_t count, size_t size) {
    size_t bytes = request(count, size);
    return bytes ? realloc(block, bytes) : NULL;
}

char *gr_copy_string(const char *text) {
    size_t bytes = strlen(text) + 1;
    char *copy = gr_alloc(bytes, 1);
    return copy ? memcpy(copy, text, bytes) : NULL;
}

void gr_free(void *block) {
    free(block);
}

void *gr_grow(void *items, size_t *capacity, size_t needed, size_t size) {
    if (items && needed <= *capacity)
        return items;
    size_t larger = *capacity ? 2 * *capacity : 16;
    if (larger < needed)
        larger = needed;
    void *grown = gr_resize(items, larger, size);
    if (grown)
        *capacity = larger;
    return grown;
}

uint64_t gr_allocation_count(void) {
    return atomic_load_explicit(&allocations, memory_order_relaxed);
}
