// A tiny GPT-2, against what PyTorch made of it. common/peers/make_tiny_gpt2.py writes the samples.
#include "program.h"

#include <stdio.h>
#include <string.h>

#define MODEL "--model samples/tiny-gpt2 "
#define TEXT "--text samples/text.txt "
#define QUANTIZED 0.02 // a product with quantized weights may round its inputs to 8 bits

static const json_t *expected(const char *key) {
    static json_t *all; // kept to the end
    if (!all)
        all = json_load_file("samples/expected.json", 0, NULL);
    return json_object_get(all, key);
}

TEST(runs_scoring_past_the_context) {
    assert_numbers(compute("logprobs", "score " MODEL TEXT), expected("logprobs"), 0, 1e-5);
    assert_numbers(json_object_get(last.json, "ids"), expected("ids"), 0, 0);
    assert_numbers(compute("logprobs", "score --model samples/tiny-gpt2.gguf " TEXT),
                   expected("gguf"), 0, QUANTIZED);
    assert_numbers(compute("logprobs", "score --adapter samples/tiny-adapter " MODEL TEXT),
                   expected("adapter"), 0, 1e-5);
    assert_numbers(compute("logprobs", "score --precision f16 " MODEL TEXT), expected("logprobs"),
                   0, 5e-3);
}

TEST(the_reference_device_rounds_no_input_of_a_quantized_product) {
    finish(start("score --device ref --json --model samples/tiny-gpt2.gguf " TEXT));
    assert_numbers(json_object_get(last.json, "logprobs"), expected("gguf"), 0, 1e-5);
}

TEST(runs_greedy_decoding) {
    assert_numbers(compute("ids", "generate " MODEL "--prompt The~sea --tokens 12 --temperature 0"),
                   expected("greedy"), 0, 0);
    assert_numbers(json_object_get(last.json, "prompt_ids"), expected("prompt_ids"), 0, 0);
}

// On a GPU each token is a replay, which must go on rightly once the full cache has been reset.
TEST(runs_decoding_past_the_context) {
    const char *words = "generate " MODEL "--prompt The~sea --tokens 28 --temperature 2 --top-k 0";
    json_t *plain = compute("ids", "%s --no-fuse", words);
    assert_true(json_array_size(plain) > 24);
    assert_true(json_equal(compute("ids", "%s", words), plain));
    assert_null(strstr(last.errors, "without a replay"));
}

static double total(const json_t *list) {
    double sum = 0;
    for (size_t i = 0; i < json_array_size(list); i++)
        sum += json_number_value(json_array_get(list, i));
    return sum;
}

TEST(runs_fine_tuning) {
    const char *length = json_string_value(expected("context"));
    assert_numbers(compute("losses",
                           "finetune " MODEL TEXT
                           "--lora-rank 0 --batch 3 --context %s --steps 4 --lr 1e-3 --out full",
                           length),
                   expected("losses"), 0, 1e-5);
    assert_true(total(compute("logprobs", "score --model full " TEXT)) >
                total(expected("logprobs")) + 10);
    assert_numbers(json_object_get(last.json, "ids"), expected("ids"), 0, 0);

    const char *tune =
        "finetune --model samples/tiny-gpt2.gguf " TEXT "--batch 2 --context 8 --lr 0.01 --out";
    json_t *losses = compute("losses", "%s adapter --steps 5", tune);
    compute("losses", "%s merged --steps 2", tune);
    assert_numbers(compute("losses", "%s merged --steps 5 --resume --merge", tune), losses, 2, 0);
    json_t *adapted =
        compute("logprobs", "score --model samples/tiny-gpt2.gguf --adapter adapter " TEXT);
    assert_true(total(adapted) > total(expected("gguf")) + 1);
    assert_numbers(compute("logprobs", "score --model merged " TEXT), adapted, 0, QUANTIZED);
    assert_int_equal(shell("test ! -e merged/adapter_config.json && test -s merged/loss.svg"), 0);
}

TEST(sampling_follows_the_seed_and_streams_the_same_text) {
    const char *words =
        "generate " MODEL "--prompt The~sea --tokens 60 --temperature 2 --top-k 0 --device cpu";
    json_t *ids = compute("ids", "%s", words), *text = json_object_get(last.json, "text");
    assert_true(json_array_size(ids) > 24); // the context
    assert_true(json_equal(compute("ids", "%s", words), ids));
    assert_false(json_equal(compute("ids", "%s --seed 1", words), ids));
    finish(start(words));
    assert_memory_equal(last.out + strlen("The sea"), json_string_value(text),
                        json_string_length(text));
    assert_numbers(compute("ids", "%s --top-k 1 --tokens 12", words), expected("greedy"), 0, 0);
}

// Copies a folder of the samples to `changed`, and edits one file there.
static void change(const char *folder, const char *file, const char *script) {
    char command[512];
    snprintf(command, sizeof command,
             "rm -rf changed && cp -r samples/%s changed && sed -i '%s' changed/%s", folder, script,
             file);
    assert_int_equal(shell(command), 0);
}

TEST(files_as_people_save_them_score_the_same) {
    change("tiny-gpt2", "merges.txt", "s/$/\\r/");
    assert_int_equal(
        shell("cd changed && rm tokenizer.json && mv model.safetensors part && "
              "echo '{\"weight_map\": {\"a\": \"part\", \"b\": \"part\"}}' > "
              "model.safetensors.index.json && "
              "sed '$!s/$/\\r/' ../samples/text.txt | iconv -f UTF-8 -t UTF-16 > text"),
        0);
    assert_numbers(compute("logprobs", "score --model changed/ --text changed/text"),
                   expected("logprobs"), 0, 1e-5);
}

TEST(each_mistake_says_what_to_change) {
    assert_fails(1, "the prompt has 30 tokens, and the model's context is 24; shorten it by 6",
                 "generate " MODEL "--prompt ==============================");
    assert_fails(1, "needs 97; give a longer text, or lower --batch or --context",
                 "finetune " MODEL TEXT);
    assert_fails(1, "lower --context", "finetune " MODEL TEXT "--context 25");
    assert_fails(1, "cannot make the folder 'a/b'", "finetune " MODEL TEXT "--out a/b");
    assert_fails(2, "--out would overwrite --model",
                 "finetune " MODEL TEXT "--out samples/tiny-gpt2/");
    assert_fails(1, "give a text of at least 2", "score " MODEL "--text /dev/null");
    assert_fails(1, "give it as --adapter", "generate --model samples/tiny-adapter");
    assert_fails(1, "name its folder", "generate --model samples/tiny-gpt2/model.safetensors");
    assert_fails(1, "how to download", "generate --model gpt2");

    const char *const models[][2] = {
        {"s/\"gpt2\"/\"bert\"/", "model_type is bert, and Gradus runs only gpt2, llama"},
        {"s/gelu_new/mish/", "activation_function is \"mish\""},
        {"s/\"n_layer\": 2/\"n_layer\": 1/", "its weights have transformer.h.1."},
        {"s/\"n_embd\": 32/\"n_embd\": 1000000/", "do not fit its settings"},
        {"$d", "config.json: line"}};
    for (size_t i = 0; i < GR_COUNT(models); i++) {
        change("tiny-gpt2", "config.json", models[i][0]);
        assert_fails(1, models[i][1], "generate --model changed");
    }
    const char *const adapters[][3] = {
        {"adapter_config.json", "s/\"use_dora\": false/\"use_dora\": true/", "use_dora is true"},
        {"adapter_config.json", "s/\"r\": 4/\"r\": 5/", "another shape for h.0.attn.c_attn"},
        {"adapter_model.safetensors", "s/\\.h\\.1\\./.h.7./g",
         "for another model: it lacks h.1.attn.c_attn. Give the model that"}};
    for (size_t i = 0; i < GR_COUNT(adapters); i++) {
        change("tiny-adapter", adapters[i][0], adapters[i][1]);
        assert_fails(1, adapters[i][2], "generate " MODEL "--adapter changed");
    }
}
