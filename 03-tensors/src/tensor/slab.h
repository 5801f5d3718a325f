// Small records of one size, cut from large chunks and reused, so that making a tensor or a tape
// node costs a few instructions and no allocation.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Set `record_size` and zero the rest.
typedef struct gr_slab {
    size_t record_size;
    struct gr_slab_link *spare, *chunks;
} gr_slab;

// A record with undefined contents, or NULL if memory is short.
void *gr_slab_take(gr_slab *slab);
void gr_slab_give(gr_slab *slab, void *record);

// Frees every record, given back or not.
void gr_slab_destroy(gr_slab *slab);
