// Reads a whole file, and makes UTF-8 of it.
#include "data/text_file.h"

#include "base/alloc.h"
#include "base/text.h"

#include <errno.h>
#include <iconv.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

// A pipe will do too, so the size is not asked for.
static char *read_bytes(const char *path, size_t *length, gr_error *error) {
    FILE *file = fopen(path, "rbe");
    char *bytes = NULL;
    size_t capacity = 0;
    int failure = file ? 0 : errno;
    for (*length = 0; !failure && !(bytes && feof(file));) {
        char *grown = gr_grow(bytes, &capacity, *length + (1 << 16), 1);
        if (grown) {
            bytes = grown;
            *length += fread(bytes + *length, 1, capacity - *length - 1, file);
            bytes[*length] = '\0';
        }
        failure = !grown ? ENOMEM : ferror(file) ? errno : 0;
    }
    if (file)
        fclose(file);
    if (!failure)
        return bytes;
    gr_fail(error, GR_IO, "cannot read it: %s", strerror(failure));
    gr_free(bytes);
    return NULL;
}

// Frees `bytes`.
static char *from_utf16(char *bytes, size_t *length, gr_error *error) {
    size_t left = *length, room = *length / 2 * 3;
    char *text = gr_alloc(room + 1, 1), *from = bytes, *to = text;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    bool opened = (intptr_t)converter != -1;
    if (!text || !opened)
        gr_fail(error, GR_NO_MEMORY, "cannot convert it from UTF-16: %s", strerror(errno));
    else if (iconv(converter, &from, &left, &to, &room) == (size_t)-1)
        gr_fail(error, GR_FORMAT, "its UTF-16 is broken at byte %td", from - bytes);
    if (opened)
        iconv_close(converter);
    gr_free(bytes);
    *length = left ? 0 : (size_t)(to - text);
    if (!left)
        return text;
    gr_free(text);
    return NULL;
}

static bool tidy(char *text, size_t *length, gr_error *error) {
    size_t valid = gr_valid_length(text), kept = 0, line = 1;
    for (size_t at = strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0; at < valid; at++) {
        line += text[at] == '\n';
        if (text[at] != '\r' || text[at + 1] != '\n')
            text[kept++] = text[at];
    }
    if (valid < *length)
        return gr_fail(error, GR_FORMAT, "line %zu is not UTF-8 text; save the file as that", line);
    text[ *length = kept] = '\0';
    return true;
}

char *gr_read_text(const char *path, size_t *length, gr_error *error) {
    char *text = read_bytes(path, length, error);
    if (text && (strncmp(text, "\xFF\xFE", 2) == 0 || strncmp(text, "\xFE\xFF", 2) == 0))
        text = from_utf16(text, length, error);
    if (text && tidy(text, length, error))
        return text;
    gr_free(text);
    gr_error_prefix(error, "%s", path);
    return NULL;
}
