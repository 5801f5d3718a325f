// The one door to host memory. Every allocation passes through it, so tests can count them.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { GR_ALIGNMENT = 64 }; // a cache line, and the widest vector

// Each returns NULL if `count * size` overflows or memory is short. Zero bytes is a valid request.
void *gr_alloc(size_t count, size_t size);         // zeroed
void *gr_alloc_aligned(size_t count, size_t size); // not zeroed, on a multiple of GR_ALIGNMENT
void *gr_resize(void *block, size_t count, size_t size); // on failure `block` stays valid
char *gr_copy_string(const char *text);
void gr_free(void *block);

// Returns an array with room for at least `needed` items, doubling `*capacity` as it must.
// On failure returns NULL and leaves `items` and `*capacity` as they were.
void *gr_grow(void *items, size_t *capacity, size_t needed, size_t size);

// How many times the process has asked the system for memory through this file.
uint64_t gr_allocation_count(void);
