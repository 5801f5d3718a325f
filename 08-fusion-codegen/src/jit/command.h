// A compiler that is another program. It is started from a list of arguments, never by a shell.
#pragma once

#include "jit/disk_cache.h"

enum { GR_MOST_OPTIONS = 24 };

typedef struct gr_command {
    char path[PATH_MAX];
    const char *options[GR_MOST_OPTIONS]; // end with NULL, and make it read standard input
    char identity[PATH_MAX + 512];
} gr_command;

// With `options` set, finds the program that the environment variable names, or if that is not set
// the first of `names` that exists. A name without a slash is looked for on the PATH.
bool gr_find_command(gr_command *command, const char *variable, const char *const *names,
                     gr_error *error);

// A gr_translate, whose `compiler` is a gr_command.
gr_translate gr_run_command;
