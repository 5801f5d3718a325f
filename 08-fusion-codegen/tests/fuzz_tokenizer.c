// A tokenizer: a GGUF file, or the files of a folder. One that opens must turn any text, for which
// the input itself serves, into its own tokens, and any ids into UTF-8, at once or as a stream.
#include "base/text.h"
#include "fuzz/fuzz.h"
#include "io/gguf_writer.h"
#include "pretrained/tokenizer/families.h"
#include "pretrained/tokenizer/state.h"
#include "pretrained/tokenizer/unicode.h"

#include <stdio.h>
#include <string.h>

enum { TEXT_BYTES = 300, MOST_IDS = 400 };

// GPT-2's kind loses nothing, if it has every byte and its added tokens are simple.
static bool is_lossless(const gr_tokenizer *tokenizer) {
    gr_pipeline gpt2 = {0};
    json_t *description = gr_describe_byte_level(gr_find_byte_level_family("gpt-2"), false);
    bool is_so = gr_pipeline_build(&gpt2, description, &(gr_error){0}) &&
                 gr_pipeline_equal(&gpt2, &tokenizer->pipeline);
    for (int byte = 0; byte < 256; byte++)
        is_so &= tokenizer->vocabulary.letter_ids[gr_letter_of_byte((unsigned char)byte)] >= 0;
    for (size_t i = 0; i < tokenizer->added_count; i++) {
        gr_added_token token = tokenizer->added[i];
        is_so &= !token.lstrip && !token.rstrip &&
                 !token.content[strspn(token.content, "<|>abcdefghijklmnopqrstuvwxyz")];
    }
    gr_pipeline_free(&gpt2);
    json_decref(description);
    return is_so;
}

static bool check_encoding(gr_tokenizer *tokenizer, const char *text) {
    size_t count;
    const int32_t *ids = gr_tokenizer_encode(tokenizer, text, false, &count);
    for (size_t i = 0; i < count; i++)
        GR_HOLDS(gr_tokenizer_id_to_token(tokenizer, ids[i]));
    if (is_lossless(tokenizer))
        GR_HOLDS(ids && strcmp(gr_tokenizer_decode(tokenizer, ids, count, false, NULL), text) == 0);
    return ids && gr_tokenizer_encode_plain(tokenizer, text, true, &count) &&
           gr_tokenizer_encode_marked(tokenizer, "<\377s> <\377|endoftext|>\377 <s>é\377", &count);
}

// A model may come up with any id.
static bool check_decoding(gr_tokenizer *tokenizer) {
    int32_t ids[MOST_IDS];
    for (int32_t i = 0; i < MOST_IDS; i++)
        ids[i] = i * 7 % MOST_IDS;
    size_t length, done = 0, step;
    const char *whole = gr_tokenizer_decode(tokenizer, ids, MOST_IDS, true, &length);
    if (!whole)
        return false;
    gr_decode_stream *stream = gr_decode_stream_create(tokenizer, true);
    for (size_t i = 0; i <= MOST_IDS; i++, done += step) {
        const char *piece = i < MOST_IDS ? gr_decode_stream_step(stream, ids[i], &step)
                                         : gr_decode_stream_finish(stream, &step);
        GR_HOLDS(piece && done + step <= length && memcmp(piece, whole + done, step) == 0);
        for (size_t at = 0; at < step; at += gr_character_length(piece + at))
            GR_HOLDS(gr_character_length(piece + at) > 0);
    }
    GR_HOLDS(done == length);
    return true;
}

static bool check_writing(gr_tokenizer *tokenizer) {
    gr_gguf_writer writer = {.context = tokenizer->context};
    bool written = gr_tokenizer_write_gguf(tokenizer, MOST_IDS, &writer);
    gr_gguf_discard(&writer);
    return written;
}

// The first part is vocab.json, unless it looks like one of the other two kinds.
static const char *write_files(const char *input, size_t size) {
    static const char *const names[] = {"vocab.json", "merges.txt", "tokenizer_config.json",
                                        "special_tokens_map.json", "added_tokens.json"};
    remove("tokenizer.json");
    int parts = gr_fuzz_write_parts(names, 5, input, size);
    bool is_gguf = strncmp(input, "GGUF", 4) == 0;
    if (is_gguf || parts == 1 || strstr(input, "\"model\""))
        rename("vocab.json", is_gguf ? "tokens.gguf" : "tokenizer.json");
    return is_gguf ? "./tokens.gguf" : ".";
}

bool gr_fuzz_one(const char *input, size_t size) {
    char text[TEXT_BYTES + 64];
    snprintf(text, sizeof text, "the  sea's 12\té\u0323<|endoftext|> <s>%s",
             input + (size > TEXT_BYTES ? size - TEXT_BYTES : 0));
    text[gr_valid_length(text)] = '\0';

    gr_context *context = gr_open("ref");
    gr_tokenizer *tokenizer = gr_tokenizer_open(context, write_files(input, size));
    if (!tokenizer)
        gr_fuzz_refused(&context->error, "./");
    else if (!check_encoding(tokenizer, text) || !check_decoding(tokenizer) ||
             !check_writing(tokenizer))
        gr_fuzz_refused(&context->error, "");
    gr_close(context);
    return tokenizer != NULL;
}
