// Hugging Face folders: each family, each setting, and the head.
#include "models.h"

#include <gradus/generate.h>
#include <gradus/quantize.h>

#include <math.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#define QWEN2 "samples/tiny-qwen2"
#define QWEN3 "samples/tiny-qwen3"
#define WEIGHTS "/model.safetensors"

TEST(each_family_gives_the_log_probabilities_of_transformers) {
    assert_numbers(scores_of(LLAMA, NULL), known("llama", "logprobs"), 0, 1e-5);
    assert_numbers(scores_of(QWEN2, NULL), known("qwen2", "logprobs"), 0, 1e-5);
    assert_numbers(scores_of(QWEN3, NULL), known("qwen3", "logprobs"), 0, 1e-5);
}

TEST(a_folder_that_states_no_type_is_gpt2) {
    change_json(GPT2, "config.json", "{'model_type': null, 'architectures': ['GPT2LMHeadModel']}");
    assert_numbers(scores_of("changed", NULL), scores_of(GPT2, NULL), 0, 0);
    change_json(GPT2, "config.json", "{'model_type': null, 'architectures': null}");
    assert_numbers(scores_of("changed", NULL), scores_of(GPT2, NULL), 0, 0);
}

TEST(score_takes_a_context) {
    const char *words = "score --model " LLAMA " --text samples/text.txt --context %d";
    const json_t *whole = known("llama", "logprobs");
    assert_numbers(compute("logprobs", words, (int)json_array_size(whole)), whole, 0, 1e-5);
    assert_true(fabs(sum_of(compute("logprobs", words, 2)) - sum_of(whole)) > 0.01);
    assert_fails(1, "lower --context",
                 "score --model " LLAMA " --text samples/text.txt --context 1000000");
}

TEST(weights_stay_as_stored_unless_they_are_to_be_trained) {
    const char *const cases[][3] = {{LLAMA, "model.layers.1.mlp.up_proj.weight", "bf16"},
                                    {LLAMA_GGUF, "model.embed_tokens.weight", "q8_0"},
                                    {GPT2, "h.0.attn.c_proj.weight", "f16"}};
    gr_context *context = gr_open("cpu");
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        gr_language_model *model = gr_language_model_open(context, cases[i][0]);
        gr_tensor *weight = gr_module_find(gr_language_model_module(model), cases[i][1]);
        assert_string_equal(gr_weight_format_of(weight), cases[i][2]);
        gr_language_model_close(model);
        gr_module *all =
            gr_language_model_module(gr_language_model_open_trainable(context, cases[i][0]));
        assert_int_equal(gr_module_trained_weights(all), gr_module_weights(all));
    }
    assert_string_equal(gr_error_message(context), "");
    gr_close(context);
}

TEST(a_setting_changes_the_result_as_it_does_in_transformers) {
    const char *const families[] = {"gpt2", "llama", "qwen2", "qwen3"};
    for (size_t i = 0; i < GR_COUNT(families); i++) {
        char folder[32];
        snprintf(folder, sizeof folder, "samples/tiny-%s", families[i]);
        const char *patch;
        json_t *sum;
        json_object_foreach ((json_t *)known(families[i], "sums"), patch, sum) {
            change_json(folder, "config.json", patch);
            if (fabs(sum_of(scores_of("changed", NULL)) - json_number_value(sum)) > 1e-3)
                fail_msg("%s with %s", folder, patch);
        }
    }
}

TEST(any_other_setting_is_refused_by_name) {
    const char *const cases[][3] = {
        {LLAMA, "{'model_type': 'mistral'}", "config.json: model_type is mistral, and Gradus runs"},
        {LLAMA, "{'model_type': null}", "model_type is not stated"},
        {LLAMA, "{'architectures': ['LlamaForSequenceClassification']}", "architectures has Llama"},
        {LLAMA, "{'auto_map': {'AutoModel': 'code.Model'}}", "auto_map is {"},
        {LLAMA, "{'quantization_config': {'bits': 4}}", "quantization_config is {"},
        {LLAMA, "{'transformers_weights': 'other.safetensors'}", "transformers_weights is"},
        {LLAMA, "{'per_layer_config': {'1': {'head_dim': 4}}}", "per_layer_config is"},
        {LLAMA, "{'is_causal': false}", "is_causal is false"},
        {LLAMA, "{'rope_interleaved': true}", "rope_interleaved is true"},
        {LLAMA, "{'hidden_act': 'mish'}", "hidden_act is \"mish\""},
        {LLAMA, "{'partial_rotary_factor': 0.5}", "partial_rotary_factor is 0.5"},
        {LLAMA, "{'rope_scaling': {'type': 'dynamic'}}", "rope_scaling: type is \"dynamic\""},
        {LLAMA, "{'rope_parameters': {'rope_type': 'yarn'}}", "rope_type is \"yarn\""},
        {LLAMA, "{'rope_parameters': {'mrope_section': [2, 2]}}", "mrope_section is"},
        {LLAMA, "{'rope_parameters': {'rope_type': 'llama3', 'factor': 2}}", "low_freq_factor is"},
        {LLAMA, "{'rope_scaling': 2}", "rope_scaling: it must be an object"},
        {LLAMA, "{'sliding_window': 16}", "sliding_window is 16"},
        {LLAMA, "{'rms_norm_eps': 0}", "rms_norm_eps must be a number"},
        {LLAMA, "{'mlp_bias': 'no'}", "mlp_bias must be true or false"},
        {LLAMA, "{'hidden_size': 32.5}", "hidden_size must be a whole number"},
        {LLAMA, "{'head_dim': 7}", "head_dim is 7"},
        {QWEN2,
         "{'use_sliding_window': true, 'sliding_window': 16, 'max_window_layers': 1,"
         " 'layer_types': null}",
         "sliding_window is 16 with use_sliding_window"},
        {QWEN3, "{'layer_types': ['full_attention', 'linear_attention']}", "has linear_attention"},
        {QWEN3, "{'layer_types': ['full_attention']}", "layer_types must list each of the 2"},
        {GPT2, "{'add_cross_attention': true}", "add_cross_attention is true"},
        {GPT2, "{'pruned_heads': {'0': [1]}}", "pruned_heads is"},
        // Settings that the weights do not bear out
        {LLAMA, "{'attention_bias': true}", "lack model.layers.0.self_attn.q_proj.bias"},
        {LLAMA, "{'num_hidden_layers': 1}", "have model.layers.1."},
        {LLAMA, "{'num_hidden_layers': 1001}", "num_hidden_layers is 1001, and the limit is 1000"},
        {LLAMA, "{'vocab_size': 2000000000}", "is [280, 32], and not [2000000000, 32]"},
        {LLAMA, "{'max_position_embeddings': 2000000000}", "max_position_embeddings is 2000000000"},
        {LLAMA, "{'num_key_value_heads': 4}", "k_proj.weight is [16, 32], and not [32, 32]"},
        {QWEN2, "{'model_type': 'llama'}", "_proj.bias, which a llama model with its settings"},
        {QWEN3, "{'model_type': 'llama'}", "_norm.weight, which a llama model"},
        {QWEN2, "{'tie_word_embeddings': false}", "lack lm_head.weight, and tie_word_embeddings"},
        {GPT2, "{'n_inner': 64}", "c_fc.weight is [32, 128], and not [32, 64]"}};
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        change_json(cases[i][0], "config.json", cases[i][1]);
        assert_contains(refusal_of("changed", NULL), cases[i][2]);
    }
}

static bool has_own_head(const char *path) {
    gr_context *context = gr_open("ref");
    bool has = gr_language_model_config(gr_language_model_open(context, path))->separate_head;
    gr_close(context);
    return has;
}

TEST(a_stored_head_is_used_unless_it_is_the_token_table) {
    const char *table = "transformer.wte.weight", *head = "lm_head.weight";
    json_t *tied = scores_of(GPT2, NULL);
    change_json(GPT2, "config.json", "{}");
    change_tensors(GPT2 WEIGHTS, "changed" WEIGHTS, NULL, head, table, 1);
    assert_false(has_own_head("changed"));
    change_tensors(GPT2 WEIGHTS, "changed" WEIGHTS, table, head, table, 1);
    assert_numbers(scores_of("changed", NULL), tied, 0, 0);

    change_tensors(GPT2 WEIGHTS, "changed" WEIGHTS, NULL, head, table, 0.5);
    assert_close(sum_of(scores_of("changed", NULL)),
                 json_number_value(known("gpt2", "halved_head")), 1e-5);
    compute("losses", "finetune --model changed --text samples/text.txt --batch 2 --context 8 "
                      "--lora-rank 0 --steps 0 --out untied");
    assert_numbers(scores_of("untied", NULL), scores_of("changed", NULL), 0, 1e-5);
    assert_contains(read_file("untied/config.json", NULL), "\"tie_word_embeddings\": false");
}

TEST(only_a_known_buffer_may_be_left_over) {
    const char *source = "model.norm.weight";
    change_json(QWEN2, "config.json", "{}");
    change_tensors(QWEN2 WEIGHTS, "changed" WEIGHTS, NULL,
                   "model.layers.0.self_attn.rotary_emb.inv_freq", source, 1);
    assert_string_equal(refusal_of("changed", NULL), "");
    change_tensors(QWEN2 WEIGHTS, "changed" WEIGHTS, NULL, "lm_head.bias", source, 1);
    assert_contains(refusal_of("changed", NULL), "changed: its weights have lm_head.bias");
}

TEST(a_cut_or_mislabelled_folder_is_refused) {
    const char *const cases[][2] = {
        {"truncate -s -1 changed/model-00002-*", "model-00002-of-00002.safetensors"},
        {"rm changed/model-00002-*", "model-00002-of-00002.safetensors"},
        {"cp " LLAMA_GGUF " changed/model.safetensors", "are in the format gguf"},
        {"echo {} > changed/model.safetensors.index.json", "it has no weight_map"},
        {"sed -i s,model-00002,../model-00002, changed/*index.json", "name files of its folder"},
        {"rm changed/model*", "has no model.safetensors"},
        {"truncate -s 1T changed/config.json", "config.json"},
        {"echo [ > changed/generation_config.json", "generation_config.json: line"},
        {"cp " LLAMA_ADAPTER "/* changed", "has both config.json and adapter_config.json"}};
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        change_json(LLAMA, "config.json", "{}");
        assert_shell(cases[i][0]);
        assert_contains(refusal_of("changed", NULL), cases[i][1]);
    }
}

static long peak_megabytes(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss / 1024;
}

// The Qwen2 sample with a token table of 256 MB in that type, as a hole in a shard of its own.
static void enlarge(const char *type, int bytes, const char *patch) {
    change_json(QWEN2, "config.json", patch);
    change_tensors(QWEN2 WEIGHTS, "changed/rest", "model.embed_tokens.weight", NULL, NULL, 0);
    assert_shell("rm changed" WEIGHTS);
    write_file("changed" WEIGHTS ".index.json",
               "{\"weight_map\": {\"a\": \"table\", \"b\": \"rest\"}}");
    char header[128];
    uint64_t length = (uint64_t)snprintf(header, sizeof header,
                                         "{\"model.embed_tokens.weight\":{\"dtype\":\"%s\","
                                         "\"shape\":[%d,32],\"data_offsets\":[0,%d]}}",
                                         type, (1 << 23) / bytes, 1 << 28);
    FILE *file = fopen("changed/table", "wb");
    fwrite(&(uint64_t){sizeof header}, sizeof(uint64_t), 1, file);
    fprintf(file, "%s%*s", header, (int)(sizeof header - length), "");
    fclose(file);
    assert_int_equal(truncate("changed/table", 8 + (off_t)sizeof header + (1 << 28)), 0);
}

TEST(neither_a_refusal_nor_a_mapped_table_takes_the_memory_of_its_weights) {
    long before = peak_megabytes();
    enlarge("F32", 4, "{'vocab_size': 2097152, 'num_hidden_layers': 3, 'layer_types': null}");
    assert_contains(refusal_of("changed", NULL), "its weights lack model.layers.2.");
    enlarge("BF16", 2, "{'vocab_size': 4194304}");
    assert_string_equal(refusal_of("changed", NULL), "");
    assert_true(peak_megabytes() - before < 128);
}

static bool stop_at_once(__attribute__((unused)) size_t done, __attribute__((unused)) void *user) {
    return false;
}

// A cache for the whole of this text would take 512 MB.
TEST(a_long_text_is_scored_with_a_small_cache) {
    enum { TOKENS = 1 << 21 };
    static int32_t ids[TOKENS];
    static float logprobs[TOKENS];
    change_json(QWEN2, "config.json", "{'max_position_embeddings': 2097152}");
    gr_context *context = gr_open("cpu");
    gr_language_model *model = gr_language_model_open(context, "changed");
    long before = peak_megabytes();
    assert_int_equal(gr_score(model, ids, TOKENS, 0, logprobs, stop_at_once, NULL), GR_OK);
    assert_true(peak_megabytes() - before < 128);
    gr_close(context);
}

TEST(a_model_that_did_not_open_passes_its_failure_on) {
    gr_context *context = gr_open("ref");
    gr_language_model *model = gr_language_model_open(context, NULL);
    assert_null(model);
    assert_null(gr_language_model_gpt(model));
    assert_int_not_equal(gr_language_model_load_adapter(model, LLAMA_ADAPTER), GR_OK);
    assert_int_not_equal(gr_language_model_save(model, "nothing"), GR_OK);
    assert_int_not_equal(gr_language_model_save_adapter(model, "nothing"), GR_OK);
    assert_int_not_equal(gr_language_model_save_gguf(model, "nothing", "f16", NULL), GR_OK);
    gr_language_model_close(model);
    assert_contains(gr_error_message(context), "the path is NULL");
    gr_close(context);
}
