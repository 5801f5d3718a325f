// Reads a whole file, and makes UTF-8 of it.
#include "data/text_file.h"

#include "base/alloc.h"
#include "base/text.h"

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { PIECE = 1 << 16, LONGEST_LINE = 100000000, LONGEST_JSON = 100000000 };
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

static uint32_t unit_at(const char *bytes, size_t at) {
    size_t high = *bytes == '\xFF'; // the mark's first byte tells the order
    return (uint32_t)(uint8_t)bytes[at + high] << 8 | (uint8_t)bytes[at + 1 - high];
}

static char *put_character(char *to, uint32_t code) {
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *to++ = (char)((more ? 0xFF80U >> more : 0) | code >> 6 * more);
    while (more-- > 0)
        *to++ = (char)(0x80 | (code >> 6 * more & 63));
    return to;
}

// Frees `bytes`. It does without iconv, whose UTF-16 is a module that small systems leave out.
static char *from_utf16(char *bytes, size_t *length, gr_error *error) {
    char *text = gr_alloc(*length / 2 * 3 + 1, 1), *to = text;
    size_t at = 2;
    for (; text && at + 2 <= *length; at += 2) {
        uint32_t code = unit_at(bytes, at), next = at + 4 <= *length ? unit_at(bytes, at + 2) : 0;
        if (code >> 10 == 0xD800 >> 10 && next >> 10 == 0xDC00 >> 10) {
            code = 0x10000 + ((code & 1023) << 10 | (next & 1023));
            at += 2;
        } else if (code >= 0xD800 && code <= 0xDFFF) {
            break;
        }
        to = put_character(to, code);
    }
    gr_free(bytes);
    if (text && at == *length) {
        *length = (size_t)(to - text);
        return text;
    }
    if (text)
        gr_fail(error, GR_FORMAT, "its UTF-16 is broken at byte %zu", at);
    else
        gr_no_memory(error);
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

static char *read_up_to(const char *path, size_t most, size_t *length, gr_error *error) {
    char *text = read_bytes(path, most, length, error);
    if (text && (strncmp(text, "\xFF\xFE", 2) == 0 || strncmp(text, "\xFE\xFF", 2) == 0))
        text = from_utf16(text, length, error);
    if (text && tidy(text, length, error))
        return text;
    gr_free(text);
    gr_error_prefix(error, "%s", path);
    return NULL;
}

char *gr_read_text(const char *path, size_t *length, gr_error *error) {
    return read_up_to(path, longest_text, length, error);
}

char *gr_read_json_text(const char *path, size_t *length, gr_error *error) {
    char *text = read_up_to(path, LONGEST_JSON, length, error);
    if (!text || !gr_json_is_larger(text, *length, GR_MOST_JSON_VALUES))
        return text;
    gr_free(text);
    gr_fail(error, GR_UNSUPPORTED, "it has more values than the limit of %d", GR_MOST_JSON_VALUES);
    gr_error_prefix(error, "%s", path);
    return NULL;
}
