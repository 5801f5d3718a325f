// The settings in a folder's files are honoured, or refused by name.
#include "scratch.h"

#include "base/string_buffer.h"

#include <sys/stat.h>

// GPT-2's 50,257 ids, of which only those that the test needs have their real tokens.
static void put_sparse_gpt2(void) {
    static const char *const real[50257] = {[67] = "d",
                                            [77] = "n",
                                            [78] = "o",
                                            [79] = "p",
                                            [84] = "u",
                                            [86] = "w",
                                            [322] = "ow",
                                            [593] = "own",
                                            [929] = "up",
                                            [2902] = "down",
                                            [50256] = "<|endoftext|>"};
    gr_string_buffer text = {0};
    for (size_t id = 0; id < GR_COUNT(real); id++)
        if (real[id])
            gr_string_printf(&text, ",'%s':%zu", real[id], id);
        else
            gr_string_printf(&text, ",'#%zu':%zu", id, id);
    gr_string_printf(&text, "}");
    text.text[0] = '{';
    put_json("vocab.json", text.text);
    put_text("merges.txt", "#version: 0.2\r\no w\r\now n\r\nu p\r\nd own\r\n");
    gr_string_free(&text);
}

SCRATCH_TEST(added_tokens_json_is_honoured) {
    put_sparse_gpt2();
    put_json("added_tokens.json", "{'<|sep|>': 50257}");
    put_json("tokenizer_config.json", "{'model_max_length': 1000000000000000019884624838656}");
    gr_tokenizer *tokenizer = open_folder();
    size_t count;
    const int32_t *ids = gr_tokenizer_encode(tokenizer, "up<|sep|>down", true, &count);
    assert_int_equal(count, 3);
    assert_memory_equal(ids, ((int32_t[]){929, 50257, 2902}), 3 * sizeof *ids);
    // It is an added word, and not a special token.
    assert_string_equal(gr_tokenizer_decode(tokenizer, ids, count, true, NULL), "up<|sep|>down");

    assert_false(gr_tokenizer_fit(tokenizer, 50000));
    assert_refused("this tokenizer is another model's");
    assert_true(gr_tokenizer_fit(tokenizer, 50257));
    assert_string_equal(tokens_of(tokenizer, "updown"), "[up][down]");
    assert_null(gr_tokenizer_encode(tokenizer, "<|sep|>", true, &count));
    assert_refused("\"<|sep|>\" is not among the model's 50257");
}

SCRATCH_TEST(merges_txt_may_have_been_through_an_editor) {
    put_json("vocab.json", "{'a': 0, 'b': 1, 'ab': 2, 'abab': 3}");
    put_text("merges.txt", "#version: 0.2\ra b \t\r  \rab ab");
    assert_string_equal(tokens_of(open_folder(), "ababa"), "[abab][a]");
    put_text("merges.txt", "");
    assert_null(gr_tokenizer_open(context, folder));
    assert_refused("merges.txt: it is empty");
}

SCRATCH_TEST(roles_come_from_the_class_and_both_files) {
    put_json("vocab.json", "{'<|endoftext|>': 0, 'Ġ': 1, 'a': 2, 'Ġa': 3}");
    put_text("merges.txt", "Ġ a\n");
    put_json("tokenizer_config.json",
             "{'add_prefix_space': true, 'add_bos_token': true, "
             "'eos_token': '<a>', 'unk_token': null, 'image_token': '<i>'}");
    put_json("special_tokens_map.json", "{'eos_token': {'content': '<b>'}}");
    gr_tokenizer *tokenizer = open_folder();
    json_t *roles =
        parse("{'bos_token': '<|endoftext|>', 'eos_token': '<b>', 'image_token': '<i>'}");
    assert_true(json_equal(gr_tokenizer_roles(tokenizer), roles));
    json_decref(roles);
    assert_int_equal(gr_tokenizer_special_id(tokenizer, "eos_token"), 4);
    assert_int_equal(gr_tokenizer_special_id(tokenizer, "pad_token"), -1);
    assert_string_equal(tokens_of(tokenizer, "a<i>a"), "[<|endoftext|>][Ġa][<i>][Ġa]");
}

SCRATCH_TEST(a_template_in_a_file_goes_before_one_in_the_settings) {
    put_tiny("{}");
    assert_null(gr_tokenizer_chat_template(open_folder()));
    put_json("tokenizer_config.json", "{'chat_template': [{'name': 'tool_use', 'template': 'T'}, "
                                      "{'name': 'default', 'template': 'D'}]}");
    assert_string_equal(gr_tokenizer_chat_template(open_folder()), "D");
    put_text("chat_template.jinja", "\xEF\xBB\xBFone\r\ntwo");
    assert_string_equal(gr_tokenizer_chat_template(open_folder()), "one\ntwo");
}

SCRATCH_TEST(a_written_folder_opens_as_the_same_tokenizer) {
    put_tiny("{'normalizer': {'type': 'NFC'}}");
    put_json("added_tokens.json", "{'word': 320}");
    put_json("tokenizer_config.json",
             "{'tokenizer_class': 'GPT2Tokenizer', 'add_prefix_space': true, 'chat_template': 'D', "
             "'pad_token': {'content': '<p>', 'lstrip': true}}");
    gr_path copy = gr_path_in(folder, "copy");
    assert_int_equal(mkdir(copy.text, 0700), 0);
    gr_tokenizer *first = open_folder();
    assert_true(gr_tokenizer_write_folder(first, copy.text));

    gr_tokenizer *second = gr_tokenizer_open(context, copy.text);
    assert_string_equal(tokens_of(second, "the word <p>e\u0301"), "[Ġthe][Ġ][word][<p>][Ġ][Ã][©]");
    assert_string_equal(gr_tokenizer_decode(second, (int32_t[]){320, 321}, 2, true, NULL), "word");
    assert_true(json_equal(gr_tokenizer_roles(first), gr_tokenizer_roles(second)));
    assert_string_equal(gr_tokenizer_chat_template(second), "D");
}

SCRATCH_TEST(tokenizer_json_is_refused_by_name) {
    const char *const cases[][2] = {
        {"{'version': '2.0'}", "version is \"2.0\""},
        {"{'model': {'type': 'Unigram'}}", "model: type is \"Unigram\""},
        {"{'model': {'dropout': 0.1}}", "model: dropout is 0.1"},
        {"{'model': {'end_of_word_suffix': '</w>'}}", "end_of_word_suffix is \"</w>\""},
        {"{'model': {'ignore_merges': 1}}", "ignore_merges must be true or false"},
        {"{'model': {'vocab': {'twin': 7}}}", "and \"twin\" have the same id"},
        {"{'model': {'merges': ['q q']}}", "merge 1, \"q q\", is not of two tokens into a third"},
        {"{'normalizer': {'type': 'Precompiled'}}", "normalizer: Gradus does not support the type"},
        {"{'pre_tokenizer': {'type': 'Metaspace', 'replacement': 'ab'}}", "must be one character"},
        {"{'post_processor': {'type': 'BertProcessing', 'cls': ['a', 1], 'sep': ['b', 999]}}",
         "no token has the id 999"},
        {"{'decoder': {'type': 'WordPiece'}}", "decoder: Gradus does not support the type \"WordP"},
        {"{'decoder': {'type': 'Strip', 'content': ' '}}", "Strip: Gradus supports it only once"},
        {"{'added_tokens': [{'id': 330, 'content': 'far'}]}", "the tokens before it give it 320"},
        {SPLIT("(a"), "Split: its pattern does not compile"},
        {SPLIT("a\\\\p{Han}"), "at \"\\p{Han}\""},
        {SPLIT("[a&&b]"), "at \"&&b]\""},
        {SPLIT("a{1,2}+"), "at \"{1,2}+\""},
        {SPLIT("(a)\\\\1"), "at \"\\1\""},
        {SPLIT("(?m:.)"), "at \"(?m:.)\""},
    };
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        put_tiny(cases[i][0]);
        assert_null(gr_tokenizer_open(context, folder));
        assert_contains(gr_error_message(context), "/tokenizer.json: ");
        assert_refused(cases[i][1]);
    }
}

SCRATCH_TEST(the_other_files_are_refused_by_name) {
    const char *const cases[][3] = {
        {"tokenizer_config.json", "{'tokenizer_class': 'T5Tokenizer'}", "is \"T5Tokenizer\""},
        {"config.json", "{'tokenizer_class': 'T5Tokenizer'}", "is \"T5Tokenizer\""},
        {"tokenizer_config.json", "{'auto_map': ['a.B', null]}", "auto_map is"},
        {"tokenizer_config.json", "{'fix_mistral_regex': true}", "fix_mistral_regex is true"},
        {"tokenizer_config.json", "{'add_bos_token': 'yes'}", "add_bos_token must be true or"},
        {"tokenizer_config.json", "{'chat_template': 3}", "chat_template must be a text"},
        {"tokenizer_config.json", "{'added_tokens_decoder': {'0': {'content': 'other'}}}",
         "\"other\" has the id 0"},
        {"special_tokens_map.json", "{'eos_token': 5}", "eos_token: content is missing"},
        {"added_tokens.json", "{'word': 'one'}", "\"word\" has no valid id"},
        {"added_tokens.json", "{'word': 3", "line 1"},
    };
    put_tiny("{}");
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        gr_path path = gr_path_in(folder, cases[i][0]);
        put_json(cases[i][0], cases[i][1]);
        assert_null(gr_tokenizer_open(context, folder));
        assert_contains(gr_error_message(context), path.text);
        assert_refused(cases[i][2]);
        remove(path.text);
    }
}
