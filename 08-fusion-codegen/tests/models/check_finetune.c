// `gradus finetune` on each family, and the folder that it writes.
#include "models.h"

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

TEST(a_merged_folder_keeps_every_setting_and_file) {
    change_json(GPT2, "config.json",
                "{'n_ctx': 24, 'eos_token_id': [0, 7], 'pad_token_id': 3, 'dtype': 'float32',"
                " 'initializer_range': 0.041666666666666664, 'own': {'notes': [1e-5]}}");
    write_file("changed/generation_config.json", "{\"eos_token_id\": 7, \"top_p\": 0.5}");
    write_file("changed/tokenizer_config.json", "{\"pad_token\": \"<|endoftext|>\"}");
    write_file("changed/chat_template.jinja", "{{ messages[0].content }}");
    assert_shell(
        "cd changed && mkdir notes onnx .git ../kept && echo 1 > notes/a && echo 2 > LICENSE"
        " && touch pytorch_model.bin onnx/config.json .git/HEAD"
        " && mv merges.txt ../blob && ln -s ../blob merges.txt"
        " && echo '{\"x\": 1}' > ../kept/added_tokens.json");
    compute("losses", TUNE "--model changed --steps 1 --merge --out kept --overwrite");
    assert_contains(last.errors, "no dropout, and so does not apply: embd_pdrop attn_pdrop");

    json_t *base = json_load_file("changed/config.json", 0, NULL);
    json_t *saved = json_load_file("kept/config.json", 0, NULL);
    assert_true(json_equal(saved, base));
    json_decref(base);
    json_decref(saved);
    assert_shell("cd changed && rm -r pytorch_model.bin onnx .git && cd ../kept && rm loss.svg "
                 "training.checkpoint added_tokens.json.old && test ! -L merges.txt && "
                 "diff -r -x config.json -x model.safetensors . ../changed");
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
