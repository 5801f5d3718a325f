// Text that grows: generated source, and reports.
#pragma once

#include "base/error.h"

#include <stddef.h>

// Starts zeroed. If memory runs short, later writes do nothing and `failed` says so.
typedef struct gr_string_buffer {
    char *text; // ends in a zero, or is NULL before the first write
    size_t size, capacity;
    bool failed;
} gr_string_buffer;

// Both write at the end.
void gr_string_printf(gr_string_buffer *buffer, const char *format, ...) GR_PRINTF(2, 3);
void gr_string_append(gr_string_buffer *buffer, const void *bytes, size_t count);

// Empties it and forgets a failure, but keeps the memory.
void gr_string_clear(gr_string_buffer *buffer);
void gr_string_free(gr_string_buffer *buffer);

// Fails with GR_NO_MEMORY if any write did.
bool gr_string_ok(const gr_string_buffer *buffer, gr_error *error);
