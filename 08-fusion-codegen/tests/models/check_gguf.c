// GGUF files: reading llama.cpp's, and writing what its converter writes.
#include "models.h"

#include "pretrained/config.h"
#include "pretrained/model.h"

#include <gradus/ops.h>

#include <stdio.h>
#include <string.h>

#define GPT2_GGUF "samples/tiny-gpt2.gguf"

TEST(a_file_of_the_converter_gives_the_log_probabilities_of_transformers) {
    assert_numbers(scores_of(LLAMA_GGUF, NULL), known("llama", "gguf"), 0, QUANTIZED);
    gr_context *context = gr_open("cpu");
    assert_numbers(scores_of_model(gr_language_model_open_trainable(context, LLAMA_GGUF)),
                   known("llama", "gguf"), 0, 1e-5);
    gr_close(context);
}

// Of the Llama sample with one key set.
static void set_key(const char *key, const char *json) {
    gr_gguf_writer writer = copy_gguf(LLAMA_GGUF, key);
    const json_t *value = parse(json);
    if (json_is_string(value))
        gr_gguf_add_string(&writer, key, json_string_value(value));
    else if (json_is_integer(value))
        gr_gguf_add_u32(&writer, key, json_integer_value(value));
    else if (json_is_real(value))
        gr_gguf_add_f32(&writer, key, json_real_value(value));
    else if (json_is_boolean(value))
        gr_gguf_add_bool(&writer, key, json_is_true(value));
    else if (json_is_array(value))
        gr_gguf_add_numbers(&writer, key, "i32", (int32_t[]){4, 2}, 2);
    finish_gguf(&writer, "changed.gguf");
}

TEST(a_key_is_honoured_or_refused_by_name) {
    const char *const cases[][3] = {
        {"general.architecture", "'gemma'", "changed.gguf: general.architecture is gemma"},
        {"general.type", "'adapter'", "general.type is adapter"},
        {"llama.expert_count", "8", "llama.*: expert_count is 8"},
        {"llama.attention.sliding_window", "16", "attention.sliding_window is 16"},
        {"llama.attention.causal", "false", "attention.causal is false"},
        {"llama.attention.value_length", "4", "attention.value_length is 4"},
        {"llama.attention.head_count", "[]", "attention.head_count must be a whole number"},
        {"llama.rope.dimension_count", "4", "rope.dimension_count is 4"},
        {"llama.rope.scaling.type", "'yarn'", "rope.scaling.type is \"yarn\""},
        {"llama.of_a_later_version", "1", "of_a_later_version is 1"},
        {"llama.block_count", "null", "block_count is missing"},
        {"llama.block_count", "1", "its weights have blk.1."},
        {"llama.block_count", "3", "its weights lack blk.2.attn_norm.weight"},
        {"llama.vocab_size", "2000000000", "token_embd.weight is [280, 32]"},
        {"split.count", "2", "by its split.count it is one of 2 parts"}};
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        set_key(cases[i][0], cases[i][1]);
        assert_contains(refusal_of("changed.gguf", NULL), cases[i][2]);
    }
    set_key("llama.expert_count", "0");
    assert_numbers(scores_of("changed.gguf", NULL), scores_of(LLAMA_GGUF, NULL), 0, 0);
    assert_shell("head -c 40000 " LLAMA_GGUF " > cut.gguf");
    assert_contains(refusal_of("cut.gguf", NULL), "cut.gguf");
}

static void assert_generation(const char *path, const char *key, const char *json) {
    gr_context *context = gr_open("ref");
    const gr_language_model *model = gr_language_model_open(context, path);
    assert_non_null(model);
    assert_true(json_equal(json_object_get(model->generation, key), parse(json)));
    gr_close(context);
}

TEST(the_settings_for_generation_come_and_go_with_the_file) {
    set_key("tokenizer.ggml.eot_token_id", "7");
    assert_generation("changed.gguf", "eos_token_id", "[279, 7, 277]");
    set_key("general.sampling.temp", "0.6");
    assert_generation("changed.gguf", "temperature", "0.6");
    set_key("general.sampling.mirostat", "2");
    assert_fails(1, "general.sampling.mirostat is set", "generate --model changed.gguf");

    change_json(LLAMA, "generation_config.json",
                "{'eos_token_id': [1, 2, 3, 4], 'top_k': 5, 'no_repeat_ngram_size': 3}");
    compute("bytes", "quantize --model changed --type f16 --out settings.gguf");
    assert_generation("settings.gguf", "eos_token_id", "[1, 2, 3, 4]");
    assert_generation("settings.gguf", "no_repeat_ngram_size", "3");
    gr_gguf_writer writer = copy_gguf("settings.gguf", "gradus.*"); // what llama.cpp sees
    finish_gguf(&writer, "changed.gguf");
    assert_generation("changed.gguf", "top_k", "5");
    assert_generation("changed.gguf", "eos_token_id", "[279, 1, 2, 277]");
}

TEST(a_split_file_is_read_from_its_first_part) {
    gr_gguf_writer writer = copy_gguf(LLAMA_GGUF, "output.weight");
    gr_gguf_add_number(&writer, "split.count", "u16", &(uint16_t){2});
    finish_gguf(&writer, "a-00001-of-00002.gguf");
    assert_contains(refusal_of("a-00001-of-00002.gguf", NULL), "a-00002-of-00002.gguf");

    writer = copy_gguf(LLAMA_GGUF, "*");
    gr_gguf_add_number(&writer, "split.count", "u16", &(uint16_t){2});
    gr_gguf_add_number(&writer, "split.no", "u16", &(uint16_t){1});
    gr_tensor *head = gr_file_map(gr_file_open(writer.context, LLAMA_GGUF), "output.weight");
    gr_gguf_add_tensor(&writer, "output.weight", head, "q8_0");
    finish_gguf(&writer, "a-00002-of-00002.gguf");
    assert_numbers(scores_of("a-00001-of-00002.gguf", NULL), scores_of(LLAMA_GGUF, NULL), 0, 0);
    assert_contains(refusal_of("a-00002-of-00002.gguf", NULL), "give the first");
}

// ---- GPT-2's head

static void write_head(double factor, const char *format) {
    gr_gguf_writer writer = copy_gguf(GPT2_GGUF, "output.weight");
    gr_tensor *table = gr_file_load(gr_file_open(writer.context, GPT2_GGUF), "token_embd.weight");
    gr_gguf_add_tensor(&writer, "output.weight", gr_scale(table, factor), format);
    finish_gguf(&writer, "changed.gguf");
}

static bool trains_own_head(void) {
    gr_context *context = gr_open("ref");
    bool own = gr_language_model_open_trainable(context, "changed.gguf")->config->separate_head;
    gr_close(context);
    return own;
}

TEST(an_output_weight_that_is_not_the_token_table_is_used) {
    write_head(0.5, "q8_0");
    assert_close(sum_of(scores_of("changed.gguf", NULL)),
                 json_number_value(known("gpt2", "halved_head")), 1e-3);
    write_head(0.9, "f16");
    assert_true(trains_own_head());
    // The table in another type is the same model, for training and for an adapter's fingerprint.
    write_head(1, "q5_0");
    assert_false(trains_own_head());
    assert_string_equal(refusal_of("changed.gguf", "samples/adapter-v2"), "");
    write_head(0.5, "q8_0");
    assert_contains(refusal_of("changed.gguf", "samples/adapter-v2"), "differs in lm_head.weight");
}

// The published GPT-2's last norm gives a few elements that are a hundred times the others.
TEST(an_outlier_does_not_coarsen_the_product_with_a_quantized_head) {
    gr_gguf_writer writer = copy_gguf(GPT2_GGUF, "output_norm.bias");
    gr_tensor *bias = gr_from(writer.context, GR_F32, GR_SHAPE(32), (float[32]){100});
    gr_gguf_add_tensor(&writer, "output_norm.bias", bias, "f32");
    finish_gguf(&writer, "changed.gguf");
    gr_context *context = gr_open("cpu");
    json_t *exact = scores_of_model(gr_language_model_open_trainable(context, "changed.gguf"));
    json_t *scores = scores_of("changed.gguf", NULL);
    assert_int_equal(json_array_size(scores), json_array_size(known("gpt2", "logprobs")));
    for (size_t i = 0; i < json_array_size(scores); i++)
        assert_close(json_real_value(json_array_get(scores, i)) -
                         json_real_value(json_array_get(exact, i)),
                     0, 0.08);
    gr_close(context);
}

// Gradus cannot encode Q6_K, so this writes random blocks: 208 bytes, and a scale of 2⁻¹⁴.
static gr_tensor *random_q6_k_table(gr_context *context) {
    // "GGUF" 3, one tensor, no key; "name", two axes of 256 and 320, type 14, offset 0
    const uint32_t header[24] = {0x46554747, 3, 1,   0, 0,   0, 4, 0,
                                 0x656D616E, 2, 256, 0, 320, 0, 14};
    FILE *file = fopen("table.gguf", "wb");
    fwrite(header, 1, sizeof header, file);
    for (uint32_t i = 0, state = 1; i < 320 * 210; i++) {
        state = state * 1664525 + 1013904223;
        fputc(i % 210 < 208 ? (int)(state >> 24) : i % 210 == 208 ? 0 : 4, file);
    }
    fclose(file);
    return gr_file_map(gr_file_open(context, "table.gguf"), "name");
}

static void write_wide_gpt2(const char *path, const char *table_format) {
    gr_gguf_writer writer = {.context = gr_open("ref")};
    gr_file *sample = gr_file_open(writer.context, GPT2_GGUF);
    for (int64_t i = 0; i < gr_file_key_count(sample); i++)
        if (!strstr(gr_file_key(sample, i), "embedding_length"))
            gr_gguf_add_value(&writer, gr_file_key(sample, i),
                              gr_file_metadata(sample, gr_file_key(sample, i)));
    gr_gguf_add_u32(&writer, "gpt2.embedding_length", 256);
    gr_gguf_add_u32(&writer, "gpt2.feed_forward_length", 32);
    gr_module *module = gr_module_create(writer.context, GR_F32);
    gr_gpt_from_config(module, &(gr_gpt_config){GR_FAMILY_GPT2, 320, 24, 256, 2, 2, .hidden = 32});
    gr_gguf_add_tensor(&writer, "token_embd.weight", random_q6_k_table(writer.context),
                       table_format);
    for (int i = 1; i < gr_module_size(module); i++)
        gr_gguf_add_tensor(&writer, gr_gguf_name(gr_module_name(module, i)).text,
                           gr_module_parameter(module, i),
                           gr_is_stored_transposed(gr_module_name(module, i)) ? "q4_0" : "f32");
    finish_gguf(&writer, path);
}

TEST(gpt2_in_q4_0_with_a_q6_k_table_loads) {
    write_wide_gpt2("q6_k.gguf", "q6_k");
    write_wide_gpt2("f32.gguf", "f32");
    assert_numbers(scores_of("q6_k.gguf", NULL), scores_of("f32.gguf", NULL), 0, QUANTIZED);
}

// ---- Writing

static uint32_t add_bytes(uint32_t word, const void *bytes, size_t count) {
    for (size_t i = 0; i < count; i++)
        word = word * 31 + ((const uint8_t *)bytes)[i];
    return word;
}

// Of each tensor's name, type and values. The converter computes RoPE's divisors in f32, so their
// last bits may differ.
static uint32_t checksum_of(const char *path) {
    static float values[320 * 32];
    gr_context *context = gr_open("ref");
    gr_file *file = gr_file_open(context, path);
    uint32_t total = 0;
    for (int64_t i = 0; i < gr_file_count(file); i++) {
        const char *name = gr_file_name(file, i), *type = gr_file_stored_type(file, i);
        gr_tensor *tensor = gr_cast(gr_file_load(file, name), GR_F32);
        size_t bytes = (size_t)gr_count(tensor) * sizeof *values;
        assert_true(bytes <= sizeof values && gr_read(tensor, values, bytes) == GR_OK);
        total += add_bytes(add_bytes(add_bytes(0, name, strlen(name)), type, strlen(type)), values,
                           strcmp(name, "rope_freqs.weight") == 0 ? 0 : bytes);
    }
    gr_close(context);
    return total;
}

TEST(quantize_writes_the_tensors_of_the_converter) {
    const char *const families[] = {"gpt2", "llama", "qwen2", "qwen3"};
    for (size_t i = 0; i < GR_COUNT(families); i++) {
        const char *words = "quantize --model samples/tiny-%s --type %s --out out.gguf --overwrite";
        compute("bytes", words, families[i], "q8_0");
        assert_int_equal(checksum_of("out.gguf"),
                         json_integer_value(known(families[i], "q8_0_checksum")));
        compute("bytes", words, families[i], "f16");
        assert_int_equal(checksum_of("out.gguf"),
                         json_integer_value(known(families[i], "f16_checksum")));
        assert_numbers(scores_of("out.gguf", NULL), known(families[i], "logprobs"), 0, 1e-5);
    }
    compute("bytes", "quantize --model " LLAMA_GGUF " --type q8_0 --out again.gguf");
    assert_int_equal(checksum_of("again.gguf"), checksum_of(LLAMA_GGUF));
    assert_numbers(scores_of("again.gguf", NULL), scores_of(LLAMA_GGUF, NULL), 0, 0);
}

TEST(q4_0_keeps_the_head_finer) {
    json_t *bytes = compute("bytes", "quantize --model " LLAMA " --type q4_0 --out q4.gguf");
    size_t size;
    read_file("q4.gguf", &size);
    assert_int_equal(json_integer_value(bytes), size);
    gr_context *context = gr_open("ref");
    gr_file *file = gr_file_open(context, "q4.gguf");
    assert_string_equal(gr_file_stored_type(file, gr_file_find(file, "output.weight")), "q8_0");
    assert_string_equal(gr_file_stored_type(file, gr_file_find(file, "blk.0.attn_q.weight")),
                        "q4_0");
    gr_close(context);
}

TEST(quantize_keeps_a_setting_or_refuses_it_and_loses_no_file) {
    change_json(LLAMA, "config.json", "{'rope_scaling': {'type': 'linear', 'factor': 3}}");
    compute("bytes", "quantize --model changed --type f16 --out kept.gguf");
    assert_numbers(scores_of("kept.gguf", NULL), scores_of("changed", NULL), 0, 1e-5);

    assert_shell("cp kept.gguf before.gguf");
    change_json(LLAMA, "config.json", "{'hidden_act': 'relu'}");
    assert_fails(1, "cannot hold its hidden_act",
                 "quantize --model changed --type f16 --out kept.gguf --overwrite");
    assert_fails(2, "add --overwrite", "quantize --model " LLAMA " --type f16 --out kept.gguf");
    assert_fails(2, "would overwrite --model",
                 "quantize --model kept.gguf --type q8_0 --out kept.gguf --overwrite");
    assert_true(same_bytes("kept.gguf", "before.gguf"));
}

// Llama 3.1 has heads of 128, and 3.2 has heads of 64 and a factor of 32.
TEST(the_divisors_of_llama_3_give_back_its_scaling) {
    for (int64_t head = 64; head <= 128; head += 64) {
        double factor = head == 64 ? 32 : 8;
        float divisors[64];
        gr_gpt_config config = {.head_size = head,
                                .rope = {500000, factor, 8192, 1, 4, NULL, false}};
        for (int64_t i = 0; i < head / 2; i++)
            divisors[i] = (float)gr_llama3_divisor(&config, i);
        config.rope = (gr_rope_config){.theta = 500000, .factor = 1, .divisors = divisors};
        gr_error error = {0};
        json_t *scaling = gr_scaling_of_divisors(&config, &error);
        json_t *expected =
            parse("{'rope_type': 'llama3', 'low_freq_factor': 1.0, "
                  "'high_freq_factor': 4.0, 'original_max_position_embeddings': 8192}");
        json_object_set_new(expected, "factor", json_real(factor));
        assert_true(json_equal(scaling, expected));
        json_decref(scaling);
        divisors[3] = 2;
        assert_null(gr_scaling_of_divisors(&config, &error));
        assert_contains(error.message, "rope_freqs.weight");
    }
}
