// Reads a file's bytes in order, unpacking them if it is gzipped. The bytes decide, not the name.
#pragma once

#include "base/error.h"

#include <stddef.h>

typedef struct gr_stream gr_stream;

// Messages give the cause and leave it to the caller to name the file. In a build without zlib a
// gzipped file is GR_UNSUPPORTED.
gr_stream *gr_stream_open(const char *path, gr_error *error);

// Reads up to `size` bytes, at most INT_MAX. `*got` falls short only at the end of the file.
bool gr_stream_read(gr_stream *stream, void *bytes, size_t size, size_t *got, gr_error *error);

void gr_stream_close(gr_stream *stream);
