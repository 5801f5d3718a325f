// A text file as a row of tokens, one for each Unicode character.
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

typedef struct character {
    char utf8[5];
    int64_t uses;
} character;

typedef struct corpus {
    int32_t *tokens; // places in `alphabet`
    int64_t length;
    character *alphabet; // in order of first use
    int32_t alphabet_size;
} corpus;

// `encoding` is NULL for UTF-8 or marked UTF-16. Every kind of line end becomes "\n", and the text
// ends in exactly one. Free the corpus even if this fails.
bool corpus_read(corpus *text, const char *path, const char *encoding, gr_error *error);
void corpus_free(corpus *text);
