// A tokenizer: a GGUF file, a tokenizer.json, or vocab.json and merges.txt. One that opens must cut
// any text, for which the input itself serves, into tokens that spell it again.
#include "base/alloc.h"
#include "base/text.h"
#include "fuzz/fuzz.h"
#include "pretrained/tokenizer.h"
#include "tensor/core.h"

#include <stdio.h>
#include <string.h>

enum { VOCABULARY = 400, TEXT_BYTES = 300 };

// A special token may take another's id or spelling, and is then decoded in its place.
static bool has_plain_specials(const gr_tokenizer *tokenizer) {
    const char *text;
    json_t *id;
    json_object_foreach (tokenizer->specials, text, id)
        if (!json_equal(id, json_object_get(tokenizer->vocabulary, text)) ||
            strspn(text, "<|>abcdefghijklmnopqrstuvwxyz") < strlen(text))
            return false;
    return true;
}

static void check_text(const gr_tokenizer *tokenizer, const char *text) {
    gr_ids ids = {0};
    gr_string_buffer bytes = {0};
    gr_string_clear(&bytes);
    GR_HOLDS(gr_encode(tokenizer, text, &ids, &(gr_error){0}));
    for (size_t i = 0; i < ids.count; i++) {
        GR_HOLDS(ids.items[i] >= 0 && ids.items[i] < VOCABULARY);
        gr_decode(tokenizer, ids.items[i], &bytes);
    }
    GR_HOLDS(!has_plain_specials(tokenizer) || strcmp(bytes.text, text) == 0);

    // A model may come up with any id.
    gr_string_buffer characters = {0};
    gr_string_clear(&characters);
    for (int32_t id = 0; id < VOCABULARY; id++)
        gr_decode(tokenizer, id, &bytes);
    gr_take_characters(&bytes, true, &characters);
    GR_HOLDS(bytes.size == 0);
    gr_string_free(&characters);
    gr_string_free(&bytes);
    gr_free(ids.items);
}

static bool open_gguf(gr_tokenizer *tokenizer) {
    gr_context *context = gr_open("ref");
    gr_file *file = gr_file_open(context, "vocab.json");
    bool opened = (file && gr_tokenizer_from_gguf(tokenizer, file, VOCABULARY, &context->error)) ||
                  gr_fuzz_refused(&context->error, "");
    gr_close(context);
    return opened;
}

bool gr_fuzz_one(const char *input, size_t size) {
    static const char *const names[] = {"vocab.json", "merges.txt"};
    remove("tokenizer.json");
    bool is_gguf = strncmp(input, "GGUF", 4) == 0;
    if (gr_fuzz_write_parts(names, 2, input, size) == 1 && !is_gguf)
        rename("vocab.json", "tokenizer.json");

    gr_tokenizer tokenizer = {0};
    gr_error error = {0};
    bool opened = is_gguf ? open_gguf(&tokenizer)
                          : gr_tokenizer_from_folder(&tokenizer, ".", VOCABULARY, &error) ||
                                gr_fuzz_refused(&error, "./");
    if (opened) {
        char text[TEXT_BYTES + 64];
        snprintf(text, sizeof text, "the  sea's 12\té" GR_END_OF_TEXT "%s",
                 input + (size > TEXT_BYTES ? size - TEXT_BYTES : 0));
        text[gr_valid_length(text)] = '\0';
        check_text(&tokenizer, text);
    }
    gr_tokenizer_free(&tokenizer);
    return opened;
}
