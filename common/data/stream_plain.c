// Streams in a build without zlib: plain files only.
#include "data/stream.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

gr_stream *gr_stream_open(const char *path, gr_error *error) {
    FILE *file = fopen(path, "rb");
    if (!file) {
        gr_fail(error, GR_IO, "%s", strerror(errno));
        return NULL;
    }
    unsigned char magic[2];
    if (fread(magic, 1, 2, file) == 2 && magic[0] == 0x1F && magic[1] == 0x8B) {
        fclose(file);
        gr_fail(error, GR_UNSUPPORTED,
                "the file is gzipped and this build has no zlib: unpack it with gunzip, or install "
                "zlib (Debian: zlib1g-dev) and build again");
        return NULL;
    }
    rewind(file);
    return (gr_stream *)file;
}

bool gr_stream_read(gr_stream *stream, void *bytes, size_t size, size_t *got, gr_error *error) {
    *got = fread(bytes, 1, size, (FILE *)stream);
    return !ferror((FILE *)stream) || gr_fail(error, GR_IO, "%s", strerror(errno));
}

void gr_stream_close(gr_stream *stream) {
    fclose((FILE *)stream);
}
