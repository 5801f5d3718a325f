// Text files as editors and spreadsheets save them.
#pragma once

#include "base/error.h"

#include <stddef.h>

// `encoding` is the user's --encoding: a name that iconv knows, or NULL for UTF-8 or marked UTF-16.
// Returns valid UTF-8 with no byte order mark, in which CRLF has become LF. It ends in a zero and
// holds no other. Give it to gr_free. Errors name the path.
char *gr_read_text(const char *path, const char *encoding, size_t *length, gr_error *error);

// The same for a file that a program wrote, which has no choice of encoding and up to 100 MB.
char *gr_read_unicode(const char *path, size_t *length, gr_error *error);

// That, under the limit on values that bounds a JSON parser's memory.
char *gr_read_json_text(const char *path, size_t *length, gr_error *error);
