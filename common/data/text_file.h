// Text files as editors and spreadsheets save them.
#pragma once

#include "base/error.h"

#include <stddef.h>

// Reads UTF-8, or UTF-16 with a byte order mark, and returns valid UTF-8 with no mark, in which
// CRLF has become LF. It ends in a zero and holds no other. Give it to gr_free. Errors name the
// path.
char *gr_read_text(const char *path, size_t *length, gr_error *error);

// The same, under the tighter limits that bound a JSON parser's memory.
char *gr_read_json_text(const char *path, size_t *length, gr_error *error);
