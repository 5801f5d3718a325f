// Tokenizers in GGUF files: both kinds are read, and written again.
#include "scratch.h"

#include "io/gguf_writer.h"
#include "pretrained/tokenizer/gguf.h"

#include <string.h>

static gr_tokenizer *save_and_open(gr_gguf_writer *writer) {
    gr_path path = gr_path_in(folder, "tokens.gguf");
    gr_gguf_save(writer, path.text);
    return gr_tokenizer_open(context, path.text);
}

static gr_tokenizer *through_gguf(gr_tokenizer *tokenizer, int64_t size) {
    gr_gguf_writer writer = {.context = context};
    gr_tokenizer_write_gguf(tokenizer, size, &writer);
    return save_and_open(&writer);
}

// As Llama 2's: three special tokens, the bytes, and pieces whose scores fall.
static gr_gguf_writer small_llama(void) {
    static const char *const pieces[] = {"bc", "ab", "▁a", "▁▁", "▁", "a", "b", "c"};
    enum { BYTES = 3, PIECES = BYTES + 256, COUNT = PIECES + GR_COUNT(pieces) };
    char bytes[256][8];
    const char *tokens[COUNT] = {"<unk>", "<s>", "</s>"};
    int32_t types[COUNT] = {GR_TOKEN_UNKNOWN, GR_TOKEN_CONTROL, GR_TOKEN_CONTROL};
    float scores[COUNT] = {0};
    for (int id = BYTES; id < COUNT; id++) {
        if (id < PIECES)
            snprintf(bytes[id - BYTES], sizeof *bytes, "<0x%02X>", (unsigned char)(id - BYTES));
        tokens[id] = id < PIECES ? bytes[id - BYTES] : pieces[id - PIECES];
        types[id] = id < PIECES ? GR_TOKEN_BYTE : GR_TOKEN_NORMAL;
        scores[id] = (float)-id;
    }
    gr_gguf_writer writer = {.context = context};
    gr_gguf_add_string(&writer, GR_GGML "model", "llama");
    gr_gguf_add_strings(&writer, GR_GGML "tokens", tokens, NULL, COUNT);
    gr_gguf_add_numbers(&writer, GR_GGML "token_type", "i32", types, COUNT);
    gr_gguf_add_numbers(&writer, GR_GGML "scores", "f32", scores, COUNT);
    return writer;
}

#define LLAMA_TEXT "abc ab  é</s>a"
#define LLAMA_TOKENS "[<s>][▁a][bc][▁][ab][▁▁][<0xC3>][<0xA9>][</s>]"

SCRATCH_TEST(scores_decide_the_merges_in_every_kind_of_file) {
    gr_gguf_writer writer = small_llama();
    gr_tokenizer *tokenizer = save_and_open(&writer);
    assert_string_equal(tokens_of(tokenizer, LLAMA_TEXT), LLAMA_TOKENS "[▁a]");
    assert_true(gr_tokenizer_write_folder(tokenizer, folder));
    assert_string_equal(tokens_of(open_folder(), LLAMA_TEXT), LLAMA_TOKENS "[▁a]");
    assert_string_equal(tokens_of(through_gguf(open_folder(), 267), LLAMA_TEXT),
                        LLAMA_TOKENS "[▁a]");

    // transformers' class puts a space only before the whole text.
    put_json("tokenizer_config.json", "{'tokenizer_class': 'LlamaTokenizer', 'legacy': false}");
    assert_string_equal(tokens_of(open_folder(), LLAMA_TEXT), LLAMA_TOKENS "[a]");
    assert_string_equal(tokens_of(through_gguf(open_folder(), 267), LLAMA_TEXT),
                        LLAMA_TOKENS "[a]");
}

SCRATCH_TEST(a_stream_drops_only_the_space_before_a_text) {
    gr_gguf_writer writer = small_llama();
    gr_tokenizer *tokenizer = save_and_open(&writer);
    gr_decode_stream *stream = gr_decode_stream_create(tokenizer, true);
    const char *const steps[][2] = {{"<s>", ""},    {"▁a", "a"},   {"<0xC3>", ""},
                                    {"<0xA9>", ""}, {"▁a", "é a"}, {"<0xC3>", ""}};
    for (size_t i = 0; i < GR_COUNT(steps); i++) {
        int32_t id = gr_tokenizer_token_to_id(tokenizer, steps[i][0]);
        assert_string_equal(gr_decode_stream_step(stream, id, NULL), steps[i][1]);
    }
    assert_string_equal(gr_decode_stream_finish(stream, NULL), "\uFFFD");
    gr_decode_stream_continue(stream);
    assert_string_equal(
        gr_decode_stream_step(stream, gr_tokenizer_token_to_id(tokenizer, "▁a"), NULL), " a");
}

static gr_gguf_writer small_byte_level(const char *pre) {
    const char *const tokens[] = {"1", "2", "Ġ", "12", "1212", "ĠĠ", "21", "Ã", "©", "e", "Ì", "ģ"};
    const char *const merges[] = {"1 2", "12 12", "Ġ Ġ"};
    gr_gguf_writer writer = {.context = context};
    gr_gguf_add_string(&writer, GR_GGML "model", "gpt2");
    if (pre)
        gr_gguf_add_string(&writer, GR_GGML "pre", pre);
    gr_gguf_add_strings(&writer, GR_GGML "tokens", tokens, NULL, GR_COUNT(tokens));
    gr_gguf_add_strings(&writer, GR_GGML "merges", merges, NULL, GR_COUNT(merges));
    return writer;
}

SCRATCH_TEST(each_family_cuts_in_its_own_way_and_keeps_its_name) {
    const char *const cases[][2] = {
        {"gpt-2", "[1212][Ġ][Ġ][2][1][e][Ì][ģ]"},
        {"smollm", "[1][2][1][2][ĠĠ][2][1][e][Ì][ģ]"},
        {"llama-bpe", "[12][1][2][Ġ][Ġ][21][e][Ì][ģ]"},
        {"qwen2", "[1][2][1][2][Ġ][Ġ][2][1][Ã][©]"},
    };
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        gr_gguf_writer writer = small_byte_level(cases[i][0]);
        assert_true(gr_tokenizer_write_folder(save_and_open(&writer), folder));
        assert_string_equal(tokens_of(through_gguf(open_folder(), 12), "1212  21e\u0301"),
                            cases[i][1]);
        gr_file *file = gr_file_open(context, gr_path_in(folder, "tokens.gguf").text);
        assert_string_equal(gr_metadata_string(gr_file_metadata(file, GR_GGML "pre"), 0, NULL),
                            cases[i][0]);
    }
}

SCRATCH_TEST(added_tokens_roles_and_templates_are_written) {
    put_tiny("{}");
    put_json("added_tokens.json", "{'word': 320}");
    put_json("tokenizer_config.json",
             "{'eos_token': '<end>', 'chat_template': {'default': 'D', 'tool_use': 'T'}}");
    gr_tokenizer *tokenizer = through_gguf(open_folder(), 400);
    assert_string_equal(tokens_of(tokenizer, "word<end>"), "[word][<end>]");
    assert_int_equal(gr_tokenizer_special_id(tokenizer, "eos_token"), 321);
    assert_string_equal(gr_tokenizer_decode(tokenizer, (int32_t[]){320, 321, 399}, 3, true, NULL),
                        "word");
    assert_true(gr_tokenizer_write_folder(tokenizer, folder));
    json_t *config = gr_read_json(gr_path_in(folder, "tokenizer_config.json").text, &(gr_error){0});
    json_t *both =
        parse("[{'name': 'default', 'template': 'D'}, {'name': 'tool_use', 'template': 'T'}]");
    assert_true(json_equal(json_object_get(config, "chat_template"), both));
    json_decref(config), json_decref(both);
}

SCRATCH_TEST(what_gguf_cannot_hold_is_not_written) {
    const char *const cases[][2] = {
        {"{'pre_tokenizer': {'add_prefix_space': true}}", "pre_tokenizer"},
        {"{'normalizer': {'type': 'NFKC'}}", "normalizer"},
        {"{'added_tokens': [{'id': 320, 'content': '<m>', 'lstrip': true}]}", "for \"<m>\""},
        {"{'post_processor': {'type': 'BertProcessing', 'cls': ['!', 1], 'sep': ['!', 1]}}",
         "another token than the \"bos_token\""},
    };
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        put_tiny(cases[i][0]);
        assert_null(through_gguf(open_folder(), 321));
        assert_contains(gr_error_message(context), "GGUF cannot hold");
        assert_refused(cases[i][1]);
    }
}

SCRATCH_TEST(other_families_and_settings_are_refused_by_name) {
    gr_gguf_writer writer = small_byte_level("falcon");
    assert_null(save_and_open(&writer));
    assert_refused("tokens.gguf: tokenizer.ggml.pre is \"falcon\"");
    writer = small_byte_level(NULL);
    assert_null(save_and_open(&writer));
    assert_refused("tokenizer.ggml.pre is \"default\"");
    writer = small_llama();
    gr_gguf_add_bool(&writer, GR_GGML "remove_extra_whitespaces", true);
    assert_null(save_and_open(&writer));
    assert_refused("it sets tokenizer.ggml.remove_extra_whitespaces");
    writer = small_llama();
    gr_gguf_add_u32(&writer, GR_GGML "eos_token_id", 267);
    assert_null(save_and_open(&writer));
    assert_refused("eos_token_id is 267, and no token has that id");
}
