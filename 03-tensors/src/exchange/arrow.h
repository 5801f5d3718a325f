// The layout of the Arrow C data interface, as its specification fixes it.
#pragma once

#include <stdint.h>

typedef struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *self); // NULL once released
    void *private_data;
} gr_arrow_schema;

typedef struct ArrowArray {
    int64_t length;
    int64_t null_count; // −1 if nobody has counted
    int64_t offset;     // the items to skip, in every buffer and in the children
    int64_t n_buffers, n_children;
    const void **buffers; // first a bit for each item, 0 for a null; NULL if there are no nulls
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *self); // NULL once released or moved from
    void *private_data;
} gr_arrow_array;
