// A failure and its cause in words. The first one recorded stays until it is cleared.
#pragma once

#include <gradus/api.h>

#include <stdbool.h>

#define GR_PRINTF(format_at, values_at) __attribute__((format(printf, format_at, values_at)))

// Zero-initialized, it holds no failure.
typedef struct gr_error {
    gr_status status;
    char message[512];
} gr_error;

// Records a failure unless `error` holds one already. Returns false, for `return gr_fail(...)`.
bool gr_fail(gr_error *error, gr_status status, const char *format, ...) GR_PRINTF(3, 4);

// Puts "<text>: " before the message, so that a caller can name the file or op that failed.
// Returns false.
bool gr_error_prefix(gr_error *error, const char *format, ...) GR_PRINTF(2, 3);

static inline bool gr_no_memory(gr_error *error) {
    gr_fail(error, GR_NO_MEMORY, "out of host memory");
    return false;
}
