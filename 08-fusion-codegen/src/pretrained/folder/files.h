// Paths in a folder, and the JSON files there. Errors name the path.
#pragma once

#include "base/error.h"

#include <jansson.h>
#include <limits.h>

// One that is too long stays too long to open.
typedef struct gr_path {
    char text[PATH_MAX + 1];
} gr_path;

gr_path gr_path_in(const char *folder, const char *name);
bool gr_exists(const char *path);
bool gr_is_folder(const char *path);
bool gr_make_folder(const char *path, gr_error *error); // unless it exists

// The file must hold an object.
json_t *gr_read_json(const char *path, gr_error *error);
// On one line, with so many digits to a real, for gr_free. NULL if memory is short.
char *gr_json_text(const json_t *value, size_t digits);
// Takes over `value`, for which NULL means that memory was short.
bool gr_write_json(const char *path, json_t *value, gr_error *error);
