// The IDX format of MNIST: two zero bytes, a type, a rank, big-endian 32-bit sizes, the values.
#pragma once

#include "base/error.h"

#include <stdint.h>

enum { GR_IDX_MAX_RANK = 4, GR_IDX_MAX_VALUES = INT32_MAX };

typedef struct gr_idx {
    int rank;
    int64_t shape[GR_IDX_MAX_RANK];
    int64_t count;   // the product of the shape, never 0
    uint8_t *values; // the caller's, to gr_free
} gr_idx;

// Reads a file of unsigned bytes, plain or gzipped. Memory grows with the bytes that arrive, not
// with what the header promises. A failure names the file and leaves `idx` empty.
bool gr_idx_read(gr_idx *idx, const char *path, gr_error *error);
