// Recording failures.
#include "base/error.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool gr_fail(gr_error *error, gr_status status, const char *format, ...) {
    if (error->status != GR_OK)
        return false;
    error->status = status;
    va_list values;
    va_start(values, format);
    vsnprintf(error->message, sizeof error->message, format, values);
    va_end(values);
    return false;
}

bool gr_error_prefix(gr_error *error, const char *format, ...) {
    char prefix[PATH_MAX + sizeof error->message];
    va_list values;
    va_start(values, format);
    vsnprintf(prefix, sizeof prefix, format, values);
    va_end(values);

    // A long prefix loses its start, never the cause.
    gr_error cause = *error;
    size_t used = strlen(cause.message) + sizeof ": ";
    size_t room = used < sizeof cause.message ? sizeof cause.message - used : 0;
    size_t length = strlen(prefix);
    error->status = GR_OK;
    return gr_fail(error, cause.status, "%s: %s", prefix + (length > room ? length - room : 0),
                   cause.message);
}
