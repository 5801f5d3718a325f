// Reads generation_config.json. Each key of transformers' GenerationConfig is honoured, is known
// to leave the text as it is, or is refused by name.
#include "pretrained/generation/config.h"

#include "base/text.h"
#include "pretrained/folder/settings.h"
#include "pretrained/model.h"

#include <math.h>
#include <stddef.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof(array)[0])
#define FIELD(name) #name, offsetof(gr_generation_config, name)

static const struct number {
    const char *name;
    size_t offset;
    bool is_whole; // an int64_t, and otherwise a double
    double least, most;
    const char *range;
} numbers[] = {
    {FIELD(max_new_tokens), true, -INFINITY, INFINITY, "a whole number"},
    {FIELD(max_length), true, 0, INFINITY, "a whole number from 0"},
    {FIELD(min_new_tokens), true, 0, INFINITY, "a whole number from 0"},
    {FIELD(min_length), true, 0, INFINITY, "a whole number from 0"},
    {FIELD(no_repeat_ngram_size), true, 0, INFINITY, "a whole number from 0"},
    {FIELD(top_k), true, 0, INFINITY, "a whole number from 0"},
    {FIELD(max_time), false, 0, INFINITY, "a number from 0"},
    {FIELD(repetition_penalty), false, 1e-6, 1e6, "a number between a millionth and a million"},
    {FIELD(temperature), false, 0, 1e30, "a number from 0 to 1e30"},
    {FIELD(top_p), false, 0, 1, "a number from 0 to 1"},
    {FIELD(min_p), false, 0, 1, "a number from 0 to 1"},
};

// What is not implemented, with the values that leave it switched off.
static const struct {
    const char *name, *off;
} switches[] = {
    {"num_beams", "|1|"},
    {"num_beam_groups", "|1|"},
    {"num_return_sequences", "|1|"},
    {"typical_p", "|1|1.0|"},
    {"epsilon_cutoff", "|0|0.0|"},
    {"eta_cutoff", "|0|0.0|"},
    {"penalty_alpha", "|0|0.0|"},
    {"guidance_scale", "|1|1.0|"},
    {"encoder_repetition_penalty", "|1|1.0|"},
    {"encoder_no_repeat_ngram_size", "|0|"},
    {"suppress_tokens", "|[]|"},
    {"begin_suppress_tokens", "|[]|"},
    {"remove_invalid_values", "|false|"},
    {"token_healing", "|false|"},
    {"force_bos_token_to_be_generated", "|false|"},
    {"is_assistant", "|false|"},
    {"cache_implementation",
     "|\"dynamic\"|\"static\"|\"offloaded\"|\"offloaded_static\"|\"paged\"|"
     // older names of the static one
     "\"sliding_window\"|\"hybrid\"|\"hybrid_chunked\"|\"offloaded_hybrid\"|"
     "\"offloaded_hybrid_chunked\"|"},
    {"generation_kwargs", "|{}|"},
    // other programs' samplers
    {"presence_penalty", "|0|0.0|"},
    {"frequency_penalty", "|0|0.0|"},
};

// Whatever their values, these leave the text as it is.
static const char *const without_effect[] = {
    // notes on the file
    "transformers_version", "_from_model_config", "_commit_hash", "_original_object_hash",
    "_name_or_path",
    // strays that generate() never reads: from loading a model, and from the first Qwen
    "attn_implementation", "_attn_implementation", "trust_remote_code", "unk_token_id",
    "padding_side", "chat_format", "max_window_size",
    // for padded tensors, encoder-decoder models and beam search
    "pad_token_id", "decoder_start_token_id", "early_stopping", "length_penalty",
    "diversity_penalty", "low_memory",
    // what else Python's generate() returns
    "output_attentions", "output_hidden_states", "output_scores", "output_logits",
    "return_dict_in_generate", "renormalize_logits",
    // how transformers saves time or memory on its way to the same tokens
    "use_cache", "cache_config", "max_cache_len", "prefill_chunk_size", "compile_config",
    "disable_compile", "continuous_batching_config", "return_legacy_cache", "use_mtp",
    "speculation_type", "prompt_lookup_num_tokens", "max_matching_ngram_size",
    "num_assistant_tokens", "num_assistant_tokens_schedule", "assistant_confidence_threshold",
    "assistant_early_exit", "assistant_lookbehind", "target_lookbehind",
    "assistant_ensemble_weight"};

gr_generation_config gr_usual_generation_config(void) {
    return (gr_generation_config){.max_new_tokens = -1,
                                  .repetition_penalty = 1,
                                  .do_sample = true,
                                  .temperature = 0.8,
                                  .top_k = 40,
                                  .top_p = 1,
                                  .bos_token_id = -1};
}

static bool must_be(const char *name, const char *what, gr_error *error) {
    return gr_fail(error, GR_INVALID, "%s must be %s", name, what);
}

static double value_of(const gr_generation_config *config, const struct number *number) {
    const void *field = (const char *)config + number->offset;
    return number->is_whole ? (double)*(const int64_t *)field : *(const double *)field;
}

bool gr_check_generation_config(const gr_generation_config *config, gr_error *error) {
    for (const struct number *n = numbers; n < numbers + COUNT_OF(numbers); n++)
        if (!(value_of(config, n) >= n->least && value_of(config, n) <= n->most))
            return must_be(n->name, n->range, error);
    if (config->eos_count > GR_MOST_EOS_TOKENS || config->stop_count > GR_MOST_STOP_STRINGS)
        return gr_fail(error, GR_INVALID, "there can be at most %d end tokens and %d stop texts",
                       GR_MOST_EOS_TOKENS, GR_MOST_STOP_STRINGS);
    for (size_t i = 0; i < config->eos_count; i++)
        if (config->eos_token_ids[i] < 0)
            return must_be("eos_token_id", "a token's id, or a list of them", error);
    for (size_t i = 0; i < config->stop_count; i++) {
        const char *stop = config->stop_strings[i];
        if (!stop || !*stop || stop[gr_valid_length(stop)])
            return must_be("each of stop_strings", "UTF-8 text, and not empty", error);
    }
    return true;
}

// ---- The file

static bool read_number(const struct number *number, const json_t *value,
                        gr_generation_config *config, gr_error *error) {
    void *field = (char *)config + number->offset;
    double real = json_number_value(value);
    if (!json_is_number(value) || real < 0 ||
        (number->is_whole && (real != floor(real) || real > 0x1p62)))
        return must_be(number->name, number->is_whole ? "a whole number from 0" : number->range,
                       error);
    if (number->is_whole)
        *(int64_t *)field = (int64_t)real;
    else
        *(double *)field = real;
    return true;
}

// −1 if it is none.
static int32_t id_of(const json_t *value) {
    json_int_t id = json_is_integer(value) ? json_integer_value(value) : -1;
    return id >= 0 && id <= INT32_MAX ? (int32_t)id : -1;
}

static bool refuse_unless_idle(const json_t *settings, const char *key, gr_error *error) {
    for (size_t i = 0; i < COUNT_OF(without_effect); i++)
        if (strcmp(key, without_effect[i]) == 0)
            return true;
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        if (strcmp(key, switches[i].name) == 0)
            return gr_check_choice(settings, key, switches[i].off, error);
    return gr_fail(error, GR_UNSUPPORTED, "%.100s is set, and Gradus does not implement it", key);
}

// The counts and the items of lists are left to gr_check_generation_config.
static bool read_setting(const json_t *settings, const char *key, gr_generation_config *config,
                         gr_error *error) {
    const json_t *value = json_object_get(settings, key);
    for (const struct number *n = numbers; n < numbers + COUNT_OF(numbers); n++)
        if (strcmp(key, n->name) == 0)
            return read_number(n, value, config, error);
    if (strcmp(key, "do_sample") == 0) {
        config->do_sample = json_is_true(value);
        return json_is_boolean(value) || must_be(key, "true or false", error);
    }
    if (strcmp(key, "bos_token_id") == 0) {
        config->bos_token_id = id_of(value);
        return config->bos_token_id >= 0 || must_be(key, "a token's id", error);
    }
    if (strcmp(key, "eos_token_id") == 0) {
        config->eos_count = gr_count_items(value);
        for (size_t i = 0; i < config->eos_count && i < GR_MOST_EOS_TOKENS; i++)
            config->eos_token_ids[i] = id_of(gr_item_of(value, i));
        return true;
    }
    if (strcmp(key, "stop_strings") == 0) {
        config->stop_count = gr_count_items(value);
        for (size_t i = 0; i < config->stop_count && i < GR_MOST_STOP_STRINGS; i++)
            config->stop_strings[i] = json_string_value(gr_item_of(value, i));
        return true;
    }
    return refuse_unless_idle(settings, key, error);
}

bool gr_read_generation_config(const json_t *settings, gr_generation_config *config,
                               gr_error *error) {
    const char *key;
    const json_t *value;
    json_object_foreach ((json_t *)settings, key, value) {
        if (!json_is_null(value) && !read_setting(settings, key, config, error))
            return false;
    }
    if (json_is_integer(json_object_get(settings, "min_new_tokens")))
        config->min_length = 0; // in transformers, the one replaces the other
    return gr_check_generation_config(config, error);
}

gr_generation_config gr_generation_config_of(const gr_language_model *model) {
    gr_generation_config config = gr_usual_generation_config();
    gr_call call = GR_CALL_ON(model ? model->context : NULL);
    if (!model || !gr_enter(&call))
        return config;
    int32_t bos = gr_tokenizer_special_id(model->tokenizer, "bos_token");
    int32_t eos = gr_tokenizer_special_id(model->tokenizer, "eos_token");
    config.bos_token_id = bos >= 0 ? bos : eos;
    config.eos_token_ids[0] = eos;
    config.eos_count = eos >= 0;
    if (!gr_read_generation_config(model->generation, &config, &call.context->error)) {
        gr_error_prefix(&call.context->error, "%s", model->generation_source);
        config = gr_usual_generation_config();
    }
    gr_leave_status(&call);
    return config;
}

gr_generation_config gr_generation_config_or_own(const gr_language_model *model,
                                                 const gr_generation_config *given) {
    if (!given)
        return gr_generation_config_of(model);
    gr_check_generation_config(given, &model->context->error);
    return *given;
}
