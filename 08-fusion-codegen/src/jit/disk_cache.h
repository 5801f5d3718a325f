// Compiled code on the disk, in $XDG_CACHE_HOME/gradus/kernels.
//
// Code from there is run, so the folder must be the user's alone. A file appears whole, by a
// rename, and holds its key and a checksum after the code. One that is cut or altered is built
// again. One that has not been used for a month is deleted, and so are the least recently used
// once all take more than 512 MiB.
#pragma once

#include "base/string_buffer.h"

#include <limits.h>
#include <stdint.h>

// Starts zeroed, and opens at its first use.
typedef struct gr_disk_cache {
    char folder[PATH_MAX - 64];
    bool temporary; // the usual folder would not do, so this one goes when the cache is closed
    int64_t builds; // how often a compiler has run
    gr_string_buffer key, file;
    char path[PATH_MAX]; // of `file`
} gr_disk_cache;

// Appends the code to `code`. It may put files of its own in `folder` meanwhile.
typedef bool gr_translate(const void *compiler, const char *source, const char *folder,
                          gr_string_buffer *code, gr_error *error);

// Flattens the source, and leaves its code in `cache->file`, followed by a zero, and at the start
// of the file `cache->path`. `identity` names the compiler, its version and its options.
bool gr_build(gr_disk_cache *cache, const char *identity, const char *source,
              gr_translate *translate, const void *compiler, gr_error *error);

void gr_close_disk_cache(gr_disk_cache *cache);

// Appends all that is left of an open file.
bool gr_read_rest(int file, gr_string_buffer *out);
