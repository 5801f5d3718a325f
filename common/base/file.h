// Safe file writes: a file is replaced whole or not at all.
#pragma once

#include "base/error.h"

#include <limits.h>
#include <stdio.h>

typedef struct gr_output {
    FILE *stream;             // write here; a failed write is reported by the commit
    char path[PATH_MAX];      // as the caller gave it, for messages
    char target[PATH_MAX];    // the path with its links followed; empty if written directly
    char temporary[PATH_MAX]; // empty while the new file has no name
} gr_output;

// Opens a temporary file beside `path`, or beside the file that it links to. What a rename cannot
// replace (a device, a pipe, this process's standard output) is written directly.
// Every error names the path and the cause.
bool gr_output_open(gr_output *out, const char *path, gr_error *error);

// Flushes the stream to the disk and moves the file into place, keeping the old file's permissions.
// Either way the output is closed, and on failure the old file is untouched.
bool gr_output_commit(gr_output *out, gr_error *error);

// Closes the output and removes the temporary file. Harmless on one that is closed or all zero.
void gr_output_abandon(gr_output *out);

// Whether opening and committing would replace a file that is not empty.
bool gr_output_would_lose(const char *path);

// For a program whose result takes the place of its last one. Fails if it would replace any other
// file: one whose first 8 KiB do not match `pattern`, as for fnmatch.
bool gr_output_spares_others(const char *path, const char *pattern, gr_error *error);

// Whether both exist and are one file, by whatever links.
bool gr_same_file(const char *path, const char *other);
