// Streams through zlib, which passes a plain file on as it is.
#include "data/stream.h"

#include <errno.h>
#include <string.h>
#include <zlib.h>

gr_stream *gr_stream_open(const char *path, gr_error *error) {
    gzFile file = gzopen(path, "rb");
    if (!file) {
        gr_fail(error, GR_IO, "%s", strerror(errno));
        return NULL;
    }
    gzbuffer(file, 128 << 10);
    return (gr_stream *)file;
}

bool gr_stream_read(gr_stream *stream, void *bytes, size_t size, size_t *got, gr_error *error) {
    gzFile file = (gzFile)stream;
    int count = gzread(file, bytes, (unsigned)size);
    int code = Z_OK;
    gzerror(file, &code);
    switch (code) {
    case Z_OK:
        *got = (size_t)count;
        return true;
    case Z_ERRNO:
        return gr_fail(error, GR_IO, "%s", strerror(errno));
    case Z_MEM_ERROR:
        return gr_fail(error, GR_NO_MEMORY, "out of memory");
    case Z_BUF_ERROR:
        return gr_fail(error, GR_FORMAT, "the file is cut short: its gzip stream has no end");
    default:
        return gr_fail(error, GR_FORMAT, "the file is damaged: its gzip stream does not unpack");
    }
}

void gr_stream_close(gr_stream *stream) {
    gzclose((gzFile)stream);
}
