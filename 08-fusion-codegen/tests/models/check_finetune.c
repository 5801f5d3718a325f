// `gradus finetune` on each family, and the folder that it writes.
#include "models.h"

#include <stdio.h>
#include <string.h>

#define TEXT "--text samples/text.txt --no-fuse "
#define TUNE "finetune " TEXT "--batch 2 --context 8 --lora-rank 2 --lr 0.01 "

TEST(training_every_weight_gives_the_losses_of_pytorch) {
    const char *const families[] = {"llama", "qwen2", "qwen3"};
    for (size_t i = 0; i < GR_COUNT(families); i++)
        assert_numbers(compute("losses",
                               "finetune " TEXT "--model samples/tiny-%s --lora-rank 0 --batch 3 "
                               "--context %s --steps 4 --lr 1e-3",
                               families[i], json_string_value(known(families[i], "context"))),
                       known(families[i], "losses"), 0, 1e-5);
}

TEST(an_adapter_is_trained_over_a_gguf_file_and_resumed_there) {
    json_t *losses = compute("losses", TUNE "--model " LLAMA_GGUF " --steps 6 --out lora");
    json_t *adapted = scores_of(LLAMA, "lora");
    assert_true(sum_of(adapted) > sum_of(known("llama", "logprobs")) + 1);

    compute("losses", TUNE "--model " LLAMA_GGUF " --steps 3 --out merged");
    // The folder has the rows of Q in another order than the checkpoint's.
    assert_fails(1, " as a GGUF file, and this one",
                 TUNE "--model " LLAMA " --steps 6 --out merged --resume");
    compute("losses", TUNE "--model " LLAMA_GGUF " --steps 4 --out merged --resume");
    assert_numbers(
        compute("losses", TUNE "--model " LLAMA_GGUF " --steps 6 --out merged --resume --merge"),
        losses, 4, 0);
    assert_numbers(scores_of("merged", NULL), scores_of(LLAMA_GGUF, "lora"), 0, QUANTIZED);
    assert_contains(read_file("merged/tokenizer_config.json", NULL), "chat_template");
    assert_contains(refusal_of("merged", "lora"), "merged in already");
}

#define OLD_WEIGHTS                                                                 \
    "pytorch_model.bin coreml_model.mlmodel openvino_model.bin openvino_model.xml " \
    "ggml-model-f16.bin"

TEST(a_merged_folder_keeps_every_setting_and_file) {
    change_json(GPT2, "config.json",
                "{'n_ctx': 24, 'eos_token_id': [0, 7], 'pad_token_id': 3, 'dtype': 'float32',"
                " 'initializer_range': 0.041666666666666664, 'own': {'notes': [1e-5]}}");
    write_file("changed/generation_config.json", "{\"eos_token_id\": 7, \"top_p\": 0.5}");
    write_file("changed/tokenizer_config.json", "{\"pad_token\": \"<|endoftext|>\"}");
    write_file("changed/chat_template.jinja", "{{ messages[0].content }}");
    assert_shell(
        "cd changed && mkdir notes onnx .git ../kept && echo 1 > notes/a && echo 2 > LICENSE"
        " && mkdir -p coreml/text notes/a.mlpackage && touch " OLD_WEIGHTS
        " onnx/config.json .git/HEAD coreml/text/weight.bin notes/a.mlpackage/Manifest.json"
        " training_args.bin"
        " && mv merges.txt ../blob && ln -s ../blob merges.txt"
        " && echo '{\"x\": 1}' > ../kept/added_tokens.json");
    compute("losses", TUNE "--model changed --steps 1 --merge --out kept --overwrite");
    assert_contains(last.errors, "no dropout, and so does not apply: embd_pdrop attn_pdrop");

    json_t *base = json_load_file("changed/config.json", 0, NULL);
    json_t *saved = json_load_file("kept/config.json", 0, NULL);
    assert_true(json_equal(saved, base));
    json_decref(base);
    json_decref(saved);
    assert_shell("cd changed && rm -r " OLD_WEIGHTS
                 " onnx .git coreml notes/a.mlpackage && cd ../kept && rm loss.svg "
                 "training.checkpoint added_tokens.json.old && test ! -L merges.txt && "
                 "diff -r -x config.json -x model.safetensors . ../changed");
}

TEST(the_templates_of_an_earlier_model_are_set_aside) {
    const char *const bases[] = {LLAMA, LLAMA_GGUF}; // the second finds a .old there too
    assert_shell("mkdir -p used/additional_chat_templates");
    for (size_t i = 0; i < GR_COUNT(bases); i++) {
        write_file("used/additional_chat_templates/default.jinja", "{{ raise_exception('old') }}");
        compute("losses", TUNE "--model %s --steps 0 --merge --out used --overwrite", bases[i]);
        compute("ids", "generate --model used --chat --prompt Hi --tokens 1");
        assert_contains(read_file("used/additional_chat_templates/default.jinja.old", NULL), "old");
    }
}

static void assert_finer(int count, const char *model, const char *type, const char *out) {
    json_t *finer = compute("finer_matrices", "quantize --model %s --type %s --out %s --overwrite",
                            model, type, out);
    assert_int_equal(json_integer_value(finer), count);
    assert_int_equal(strstr(last.errors, "have a finer type") != NULL, count > 0);
}

// On the device that rounds no input.
static double exact_sum(const char *model) {
    char words[128];
    snprintf(words, sizeof words, "score --device ref --json " TEXT "--model %s", model);
    finish(start(words));
    assert_int_equal(last.status, 0);
    return sum_of(json_object_get(last.json, "logprobs"));
}

static void assert_gain_is_kept(const char *base, const char *tuned, const char *quantized) {
    double before = exact_sum(base), gain = exact_sum(tuned) - before;
    assert_true(gain > 0);
    assert_close((exact_sum(quantized) - before) / gain, 1, 0.2);
}

TEST(an_adapter_over_quantized_weights_is_not_rounded_away) {
    const char *tune = TUNE "--model base.gguf --steps 6 --lr 0.003 %s";
    assert_finer(0, LLAMA " --adapter " LLAMA_ADAPTER, "q4_0", "base.gguf");
    assert_finer(0, LLAMA, "q4_0", "base.gguf");
    compute("losses", tune, "--out over");
    compute("losses", tune, "--out within --merge");
    assert_finer(4, "base.gguf --adapter over", "q4_0", "tuned.gguf"); // Q and V of two blocks
    assert_gain_is_kept("base.gguf", "within", "tuned.gguf");
    assert_finer(4, "within", "q4_0", "tuned.gguf");
    assert_gain_is_kept("base.gguf", "within", "tuned.gguf");
    assert_finer(0, "within", "q8_0", "finer.gguf");
    assert_finer(4, "finer.gguf", "q4_0", "tuned.gguf");
    assert_gain_is_kept("base.gguf", "within", "tuned.gguf");
}

TEST(nor_is_a_training_of_every_weight) {
    const char *tune = TUNE "--model %s --lora-rank 0 --lr 1e-5 --steps %d --out %s";
    compute("losses", tune, LLAMA_GGUF, 0, "untouched");
    assert_finer(0, "untouched", "q8_0", "tuned.gguf");
    compute("losses", tune, "untouched", 4, "nudged");
    assert_finer(16, "nudged", "q8_0", "tuned.gguf");
    assert_gain_is_kept(LLAMA_GGUF, "nudged", "tuned.gguf");
}

TEST(the_saved_type_is_that_of_the_weights) {
    compute("losses", TUNE "--model " LLAMA " --steps 0 --lora-rank 0 --out widened");
    assert_contains(read_file("widened/config.json", NULL), "\"dtype\": \"float32\"");
    assert_shell("test ! -e widened/model.safetensors.index.json");
    assert_numbers(scores_of("widened", NULL), known("llama", "logprobs"), 0, 1e-5);
}

TEST(json_records_are_no_text) {
    const char *const records[] = {
        "{\"prompt\": \"The sea\", \"completion\": \"rose\"}\n{\"prompt\": \"cut",
        "\xEF\xBB\xBF\r\n{\"messages\": [{\"role\": \"user\", \"content\": \"Hi\"}]}\r\n",
        "[\n  {\n    \"text\": \"The sea\"\n  },\n  {\n    \"text\": \"rose\"\n  }\n]\n"};
    for (size_t i = 0; i < GR_COUNT(records); i++) {
        write_file("examples", records[i]);
        assert_fails(1, "is for --data, which finetune does not have yet",
                     TUNE "--model " LLAMA " --text examples");
    }
    write_file("examples", "{\"a\": 1} is how JSON writes an object with one member.\n");
    compute("losses", TUNE "--model " LLAMA " --text examples --steps 1");
}
