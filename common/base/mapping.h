// A file as read-only memory. The system reads each page when it is first touched, and shares it
// with every other process that reads the file.
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <stdio.h>

typedef struct gr_mapping {
    const uint8_t *bytes;
    size_t size;
} gr_mapping;

// The first `size` bytes, at least one, of an open file, which may then be closed.
gr_mapping *gr_map_file(FILE *file, uint64_t size, gr_error *error);
void gr_unmap_file(gr_mapping *mapping);
