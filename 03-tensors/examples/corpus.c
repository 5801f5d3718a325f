// Reads a text file, however it was saved, and numbers its characters.
#include "corpus.h"

#include "base/alloc.h"
#include "base/text.h"

#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <string.h>

enum { CODE_POINTS = 0x110000, CHUNK = 1 << 16, LARGEST_FILE = 1 << 28 };

// `data` has a zero after its `size` bytes.
typedef struct bytes {
    char *data;
    size_t size;
} bytes;

static bool out_of_memory(gr_error *error) {
    gr_fail(error, GR_NO_MEMORY, "out of memory");
    return false;
}

// It reads in chunks, since a pipe does not tell its size.
static bool read_stream(FILE *stream, bytes *file, gr_error *error) {
    for (size_t capacity = 0, got = CHUNK; got == CHUNK;) {
        char *grown = gr_grow(file->data, &capacity, file->size + CHUNK + 1, 1);
        if (!grown)
            return out_of_memory(error);
        file->data = grown;
        got = fread(file->data + file->size, 1, CHUNK, stream);
        file->size += got;
        file->data[file->size] = '\0';
        if (file->size > LARGEST_FILE)
            return gr_fail(error, GR_UNSUPPORTED, "it is larger than %d MiB", LARGEST_FILE >> 20);
    }
    return !ferror(stream) || gr_fail(error, GR_IO, "%s", strerror(errno));
}

// The encoding that the file's byte-order mark names, or NULL for UTF-8.
static const char *wide_encoding(const bytes *file) {
    if (file->size >= 4 &&
        (memcmp(file->data, "\xFF\xFE\0\0", 4) == 0 || memcmp(file->data, "\0\0\xFE\xFF", 4) == 0))
        return "UTF-32";
    if (strncmp(file->data, "\xFF\xFE", 2) == 0 || strncmp(file->data, "\xFE\xFF", 2) == 0)
        return "UTF-16";
    return NULL;
}

static bool convert_to_utf8(bytes *file, gr_error *error) {
    const char *encoding = wide_encoding(file);
    if (!encoding)
        return true;
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return gr_fail(error, GR_UNSUPPORTED, "it is in %s; save it as UTF-8", encoding);
    size_t left = file->size, room = 2 * file->size;
    char *utf8 = gr_alloc(room + 1, 1), *in = file->data, *out = utf8;
    bool whole = utf8 && iconv(converter, &in, &left, &out, &room) != (size_t)-1;
    iconv_close(converter);
    if (!utf8)
        return out_of_memory(error);
    gr_free(file->data);
    *file = (bytes){utf8, (size_t)(out - utf8)};
    return whole || gr_fail(error, GR_INVALID, "its %s is damaged or cut short", encoding);
}

static uint32_t code_point(const char *utf8, size_t length) {
    uint32_t code = (unsigned char)utf8[0] & (length == 1 ? 0x7FU : 0x7FU >> length);
    for (size_t i = 1; i < length; i++)
        code = code << 6 | (utf8[i] & 0x3FU);
    return code;
}

typedef struct tokenizer {
    corpus *text;
    size_t alphabet_capacity;
    int32_t *places; // for each code point: its place in the alphabet plus 1, or 0
} tokenizer;

static bool append(tokenizer *self, const char *utf8, size_t length, gr_error *error) {
    corpus *text = self->text;
    int32_t *place = &self->places[code_point(utf8, length)];
    if (*place == 0) {
        character *grown = gr_grow(text->alphabet, &self->alphabet_capacity,
                                   (size_t)text->alphabet_size + 1, sizeof *grown);
        if (!grown)
            return out_of_memory(error);
        text->alphabet = grown;
        *place = ++text->alphabet_size;
        grown[*place - 1] = (character){0};
        memcpy(grown[*place - 1].utf8, utf8, length);
    }
    text->alphabet[*place - 1].uses++;
    text->tokens[text->length++] = *place - 1;
    return true;
}

static bool tokenize(tokenizer *self, const bytes *file, gr_error *error) {
    // Line ends and DOS's end-of-file mark may trail the text.
    const char *end = file->data + file->size;
    while (end > file->data && end[-1] && strchr("\r\n\x1A", end[-1]))
        end--;
    size_t line = 1, length = 0;
    for (const char *at = file->data; at < end; at += length) {
        length = *at == '\t' ? 1 : gr_printable_length(at);
        bool ok = true;
        if (*at && strchr("\r\n\f\v", *at)) {
            length = at[0] == '\r' && at[1] == '\n' ? 2 : 1;
            line += *at == '\r' || *at == '\n';
            ok = append(self, "\n", 1, error);
        } else if (length == 0) {
            ok = gr_fail(error, GR_INVALID,
                         "line %zu: byte 0x%02X is a control code or not UTF-8; save the file as "
                         "plain UTF-8 text",
                         line, (unsigned char)*at);
        } else if (code_point(at, length) != 0xFEFF) { // a byte-order mark
            ok = append(self, at, length, error);
        }
        if (!ok)
            return false;
    }
    if (self->text->length == 0)
        return gr_fail(error, GR_INVALID, "it is empty");
    return append(self, "\n", 1, error);
}

bool corpus_read(corpus *text, const char *path, gr_error *error) {
    *text = (corpus){0};
    bytes file = {0};
    FILE *stream = fopen(path, "rb");
    if (!stream)
        gr_fail(error, GR_IO, "%s", strerror(errno));
    bool ok = stream && read_stream(stream, &file, error) && convert_to_utf8(&file, error);
    if (stream)
        fclose(stream);
    if (ok) {
        tokenizer state = {.text = text, .places = gr_alloc(CODE_POINTS, sizeof(int32_t))};
        text->tokens = gr_alloc(file.size + 1, sizeof *text->tokens);
        ok = state.places && text->tokens ? tokenize(&state, &file, error) : out_of_memory(error);
        gr_free(state.places);
    }
    gr_free(file.data);
    return ok || gr_error_prefix(error, "cannot read '%s'", path);
}

void corpus_free(corpus *text) {
    gr_free(text->tokens);
    gr_free(text->alphabet);
}
