// Reads a text file, however it was saved, and numbers its characters.
#include "corpus.h"

#include "base/alloc.h"
#include "base/text.h"
#include "base/text_file.h"

#include <string.h>

enum { CODE_POINTS = 0x110000 };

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
            return gr_no_memory(error);
        text->alphabet = grown;
        *place = ++text->alphabet_size;
        grown[*place - 1] = (character){0};
        memcpy(grown[*place - 1].utf8, utf8, length);
    }
    text->alphabet[*place - 1].uses++;
    text->tokens[text->length++] = *place - 1;
    return true;
}

static bool tokenize(tokenizer *self, const char *utf8, size_t size, gr_error *error) {
    // Line ends and DOS's end-of-file mark may trail the text.
    const char *end = utf8 + size;
    while (end > utf8 && end[-1] && strchr("\r\n\x1A", end[-1]))
        end--;
    size_t line = 1, length = 0;
    for (const char *at = utf8; at < end; at += length) {
        length = *at == '\t' ? 1 : gr_printable_length(at);
        bool ok = true;
        if (*at && strchr("\r\n\f\v", *at)) {
            length = 1;
            line += *at == '\r' || *at == '\n';
            ok = append(self, "\n", 1, error);
        } else if (length == 0) {
            ok = gr_fail(error, GR_INVALID, "line %zu: byte 0x%02X is a control code", line,
                         (unsigned char)*at);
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

bool corpus_read(corpus *text, const char *path, const char *encoding, gr_error *error) {
    *text = (corpus){0};
    size_t size;
    char *utf8 = gr_read_text(path, encoding, &size, error);
    if (!utf8)
        return false;
    tokenizer state = {.text = text, .places = gr_alloc(CODE_POINTS, sizeof(int32_t))};
    text->tokens = gr_alloc(size + 1, sizeof *text->tokens);
    bool ok =
        state.places && text->tokens ? tokenize(&state, utf8, size, error) : gr_no_memory(error);
    gr_free(state.places);
    gr_free(utf8);
    return ok || gr_error_prefix(error, "%s", path);
}

void corpus_free(corpus *text) {
    gr_free(text->tokens);
    gr_free(text->alphabet);
}
