// Reads a whole file, and makes UTF-8 of it.
#include "base/text_file.h"

#include "base/alloc.h"
#include "base/text.h"

#include <errno.h>
#include <iconv.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { PIECE = 1 << 16, LONGEST_LINE = 100000000, LONGEST_JSON = 100000000 };
enum { MOST_GROWTH = 4 }; // one byte can stand for a character that takes this many in UTF-8
static const size_t longest_text = 4000000000;

static bool too_long(size_t most, gr_error *error) {
    return gr_fail(error, GR_UNSUPPORTED, "it is longer than the limit of %zu MB", most / 1000000);
}

static bool read_pieces(FILE *file, size_t most, char **bytes, size_t *length, gr_error *error) {
    size_t capacity = 0, line_start = 0;
    do {
        char *grown = gr_grow(*bytes, &capacity, *length + PIECE + 1, 1);
        if (!grown)
            return gr_no_memory(error);
        char *piece = (*bytes = grown) + *length;
        size_t count = fread(piece, 1, PIECE, file);
        if (ferror(file))
            return gr_fail(error, GR_IO, "cannot read it: %s", strerror(errno));
        piece[count] = '\0';
        *length += count;
        if (*length > most)
            return too_long(most, error);
        // Only whole pieces count, so a line within the limit is never refused.
        if (memchr(piece, '\n', count) || memchr(piece, '\r', count))
            line_start = *length;
        if (*length - line_start > LONGEST_LINE)
            return gr_fail(error, GR_UNSUPPORTED, "it has a line longer than the limit of %d MB",
                           LONGEST_LINE / 1000000);
    } while (!feof(file));
    return true;
}

// A pipe will do too, though its size shows only as it is read.
static char *read_bytes(const char *path, size_t most, size_t *length, gr_error *error) {
    *length = 0;
    FILE *file = fopen(path, "rbe");
    if (!file) {
        gr_fail(error, GR_IO, "cannot read it: %s", strerror(errno));
        return NULL;
    }
    struct stat status;
    char *bytes = NULL;
    bool read = fstat(fileno(file), &status) == 0 && (size_t)status.st_size > most
                    ? too_long(most, error)
                    : read_pieces(file, most, &bytes, length, error);
    fclose(file);
    if (read)
        return bytes;
    gr_free(bytes);
    return NULL;
}

// Stops at the first bytes that are no character. `*whole` says whether there were none.
static char *to_utf8(char *bytes, size_t *length, const char *encoding, bool *whole,
                     gr_error *error) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1) {
        gr_fail(error, GR_UNSUPPORTED,
                "this system knows no encoding \"%.40s\"; `iconv -l` lists those for --encoding",
                encoding);
        return NULL;
    }
    size_t left = *length, room = strcmp(encoding, "UTF-8") == 0 ? left : MOST_GROWTH * left;
    char *text = gr_alloc(room + 1, 1), *end = text;
    if (text) {
        *whole = iconv(converter, &bytes, &left, &end, &room) != (size_t)-1 &&
                 iconv(converter, NULL, NULL, &end, &room) != (size_t)-1; // what it held back
        *length = (size_t)(end - text);
    } else {
        gr_no_memory(error);
    }
    iconv_close(converter);
    return text;
}

// Takes out the byte order mark and the CR of each CRLF, up to a zero. Returns the last line's
// number.
static size_t tidy(char *text, size_t *length, bool *whole) {
    size_t valid = gr_valid_length(text), kept = 0, line = 1;
    for (size_t at = strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0; at < valid; at++) {
        line += text[at] == '\n';
        if (text[at] != '\r' || text[at + 1] != '\n')
            text[kept++] = text[at];
    }
    *whole &= valid == *length;
    text[kept] = '\0';
    *length = kept;
    return line;
}

static char *read_up_to(const char *path, const char *encoding, const char *advice, size_t most,
                        size_t *length, gr_error *error) {
    char *bytes = read_bytes(path, most, length, error);
    if (bytes && !encoding)
        encoding = strncmp(bytes, "\xFF\xFE", 2) == 0 || strncmp(bytes, "\xFE\xFF", 2) == 0
                       ? "UTF-16"
                       : "UTF-8";
    bool whole = false;
    char *text = bytes ? to_utf8(bytes, length, encoding, &whole, error) : NULL;
    gr_free(bytes);
    size_t line = text ? tidy(text, length, &whole) : 0;
    if (whole)
        return text;
    if (text)
        gr_fail(error, GR_FORMAT, "line %zu is not %.40s text; %s", line, encoding, advice);
    gr_free(text);
    gr_error_prefix(error, "%s", path);
    return NULL;
}

char *gr_read_text(const char *path, const char *encoding, size_t *length, gr_error *error) {
    return read_up_to(path, encoding, "name its encoding, as in --encoding windows-1252",
                      longest_text, length, error);
}

char *gr_read_unicode(const char *path, size_t *length, gr_error *error) {
    return read_up_to(path, NULL, "save the file as UTF-8", LONGEST_JSON, length, error);
}

char *gr_read_json_text(const char *path, size_t *length, gr_error *error) {
    char *text = gr_read_unicode(path, length, error);
    if (!text || !gr_json_is_larger(text, *length, GR_MOST_JSON_VALUES))
        return text;
    gr_free(text);
    gr_fail(error, GR_UNSUPPORTED, "it has more values than the limit of %d", GR_MOST_JSON_VALUES);
    gr_error_prefix(error, "%s", path);
    return NULL;
}
