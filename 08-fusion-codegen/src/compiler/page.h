// Text that grows: generated source, and reports.
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

// Starts zeroed. If memory runs short, later writes do nothing and `failed` says so.
typedef struct gr_page {
    char *text; // ends in a zero, or is NULL before the first write
    size_t size, capacity;
    bool failed;
} gr_page;

void gr_put(gr_page *page, const char *format, ...) GR_PRINTF(2, 3);
void gr_put_bytes(gr_page *page, const void *bytes, size_t count);
void gr_page_clear(gr_page *page);
void gr_page_free(gr_page *page);

// Fails with GR_NO_MEMORY if any write did.
bool gr_page_ok(const gr_page *page, gr_error *error);

uint64_t gr_hash(uint64_t seed, const void *bytes, size_t count);
