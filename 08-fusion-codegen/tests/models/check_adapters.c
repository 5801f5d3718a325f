// Adapters: peft's settings, weights in a format, and GGUF's order of rows.
#include "models.h"

#include "pretrained/adapter_config.h"

#include <gradus/autograd.h>
#include <gradus/quantize.h>

#define CONFIG "adapter_config.json"
#define WEIGHTS "/adapter_model.safetensors"
#define QUERY "model.layers.1.self_attn.q_proj"

TEST(an_adapter_of_peft_gives_its_log_probabilities) {
    assert_numbers(scores_of(LLAMA, LLAMA_ADAPTER), known("llama", "adapter"), 0, 1e-5);
    assert_numbers(scores_of(LLAMA_GGUF, LLAMA_ADAPTER), known("llama", "gguf_adapter"), 0,
                   QUANTIZED);
    compute("bytes",
            "quantize --model " LLAMA " --adapter " LLAMA_ADAPTER " --type f16 --out adapted.gguf");
    assert_numbers(scores_of("adapted.gguf", NULL), known("llama", "adapter"), 0, 1e-3);
}

TEST(over_a_gguf_file_it_widens_nothing_and_is_saved_in_the_order_of_peft) {
    gr_context *context = gr_open("cpu");
    gr_language_model *model = gr_language_model_open(context, LLAMA_GGUF);
    gr_language_model_load_adapter(model, LLAMA_ADAPTER);
    gr_tensor *weight = gr_module_find(gr_language_model_module(model), QUERY ".weight");
    assert_string_equal(gr_weight_format_of(weight), "q8_0");
    assert_int_equal(gr_language_model_save_adapter(model, "saved"), GR_OK);
    assert_int_equal(gr_language_model_save(model, "whole"), GR_OK);
    assert_int_equal(gr_language_model_load_adapter(model, LLAMA_ADAPTER), GR_INVALID);
    assert_contains(gr_error_message(context), "has an adapter already");
    gr_close(context);

    assert_numbers(scores_of(LLAMA, "saved"), known("llama", "adapter"), 0, 1e-5);
    assert_numbers(scores_of("whole", NULL), known("llama", "gguf_adapter"), 0, 1e-5);
    assert_contains(refusal_of("whole", "saved"), "has the adapter merged in already");
    assert_contains(refusal_of("adapted.gguf", "saved"), "has the adapter merged in already");
}

TEST(a_head_of_its_own_takes_an_adapter) {
    gr_context *context = gr_open("cpu");
    gr_language_model *model = gr_language_model_open(context, LLAMA);
    gr_module *module = gr_language_model_module(model);
    gr_lora_attach(module, "lm_head", 2, 4);
    gr_assign(gr_detach(gr_module_find(module, "lm_head.lora_B.weight")),
              gr_normal(context, GR_F32, GR_SHAPE(280, 2), 0, 0.5));
    json_t *scores = scores_of_model(model);
    assert_int_equal(gr_language_model_save_adapter(model, "head"), GR_OK);
    gr_close(context);
    assert_true(sum_of(scores) < sum_of(known("llama", "logprobs")) - 1);
    assert_numbers(scores_of(LLAMA, "head"), scores, 0, 1e-5);
    assert_contains(refusal_of("samples/tiny-qwen2", "head"), "no head that is tied");
}

// Each is what peft's check_target_module_exists says of that layer.
TEST(the_settings_choose_layers_as_in_peft) {
    const struct {
        const char *settings;
        int64_t rank;
    } cases[] = {{"{}", 4},
                 {"{'target_modules': 'all-linear'}", 4},
                 {"{'target_modules': 'q_proj'}", 0},
                 {"{'target_modules': '.*[kq]_proj'}", 4},
                 {"{'target_modules': ['proj']}", 0},
                 {"{'target_modules': ['self_attn.q_proj']}", 4},
                 {"{'exclude_modules': '.*1.*'}", 0},
                 {"{'layers_to_transform': 0}", 0},
                 {"{'layers_to_transform': []}", 4},
                 {"{'layers_to_transform': [0, 1], 'layers_pattern': 'layers'}", 4},
                 {"{'layers_to_transform': [0, 1], 'layers_pattern': ['h']}", 0},
                 {"{'layers_to_transform': 0, 'target_modules': ['" QUERY "']}", 4},
                 {"{'rank_pattern': {'proj': 1, 'q_.*': 2, 'q_proj': 3}}", 2}};
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        json_t *config = parse(cases[i].settings);
        json_object_update(config, parse("{'r': 4, 'lora_alpha': 8}"));
        gr_error error = {0};
        assert_true(gr_check_adapter_config(config, &error));
        if (gr_lora_sizes_of(config, &gr_llama_family, QUERY, &error).rank != cases[i].rank)
            fail_msg("%s", cases[i].settings);
        assert_string_equal(error.message, "");
    }
}

TEST(any_other_setting_of_an_adapter_is_refused_by_name) {
    const char *const cases[][2] = {
        {"{'peft_type': 'IA3'}", CONFIG ": peft_type is \"IA3\""},
        {"{'task_type': 'SEQ_CLS'}", "task_type is \"SEQ_CLS\""},
        {"{'bias': 'all'}", "bias is \"all\""},
        {"{'lora_bias': true}", "lora_bias is true"},
        {"{'modules_to_save': ['lm_head']}", "modules_to_save is"},
        {"{'init_lora_weights': 'pissa'}", "init_lora_weights is \"pissa\""},
        {"{'trainable_token_indices': [1]}", "trainable_token_indices is"},
        {"{'target_parameters': ['mlp.experts']}", "target_parameters is"},
        {"{'use_qalora': true}", "use_qalora is true"},
        {"{'of_a_later_version': {'a': 1}}", "of_a_later_version is"},
        {"{'r': 0}", CONFIG ": r and each in rank_pattern"},
        {"{'target_modules': 7}", "target_modules must be a text"},
        {"{'target_modules': '('}", "target_modules has the pattern '('"},
        {"{'target_modules': '(.*.*)*(.*.*)*[!?]'}", "too slow"},
        {"{'target_modules': ['q_proj']}", "has weights for model.layers.0.self_attn.k_proj"},
        {"{'exclude_modules': null}", "lacks model.layers.0.mlp.down_proj"},
        {"{'rank_pattern': {}}", "another shape for model.layers.0.self_attn.k_proj"}};
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        change_json(LLAMA_ADAPTER, CONFIG, cases[i][0]);
        assert_contains(refusal_of(LLAMA, "changed"), cases[i][1]);
    }
    change_json(LLAMA_ADAPTER, CONFIG, "{}");
    change_tensors(LLAMA_ADAPTER WEIGHTS, "changed" WEIGHTS, NULL,
                   "base_model.model.model.embed_tokens.lora_embedding_A",
                   "base_model.model." QUERY ".lora_A.weight", 1);
    assert_contains(refusal_of(LLAMA, "changed"),
                    "lora_embedding_A, and Gradus adapts only linear");
}
