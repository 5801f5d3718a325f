// config.json, as transformers reads it for these families. A setting that changes what they
// compute is honoured or refused by name. Any other has no effect in transformers either.
#include "pretrained/config.h"

#include "io/directory.h"

#include <inttypes.h>
#include <string.h>

// What Gradus does not implement, and so must be switched off.
static const char unimplemented[] =
    // code, weights or further settings that lie elsewhere
    " auto_map quantization_config compression_config transformers_weights configuration_files"
    " per_layer_config fusion_config"
    // other kinds of network
    " is_encoder_decoder add_cross_attention pruned_heads attention_chunk_size"
    // what other families' code reads, and which so marks a model that is mislabelled
    " num_experts num_local_experts rope_interleaved alibi clip_qkv attn_logit_softcapping"
    " final_logit_softcapping";

static const struct {
    const char *name;
    gr_activation activation;
} activations[] = {
    {"gelu_new", GR_ACTIVATION_GELU_TANH},
    {"gelu_fast", GR_ACTIVATION_GELU_TANH},
    {"gelu_accurate", GR_ACTIVATION_GELU_TANH},
    {"gelu_pytorch_tanh", GR_ACTIVATION_GELU_TANH},
    {"gelu_python_tanh", GR_ACTIVATION_GELU_TANH},
    {"gelu", GR_ACTIVATION_GELU},
    {"gelu_python", GR_ACTIVATION_GELU},
    {"relu", GR_ACTIVATION_RELU},
    {"silu", GR_ACTIVATION_SILU},
    {"swish", GR_ACTIVATION_SILU},
};

static gr_activation read_activation(const json_t *settings, const char *key, gr_error *error) {
    const char *name = json_string_value(gr_setting_of(settings, key));
    for (size_t i = 0; name && i < sizeof activations / sizeof *activations; i++)
        if (strcmp(name, activations[i].name) == 0)
            return activations[i].activation;
    gr_check_choice(settings, key, "|gelu_new, gelu, relu and silu|", error);
    return GR_ACTIVATION_OF_FAMILY;
}

// GPT-2 has names of its own for four sizes, and takes the usual ones too.
static int64_t read_size(const json_t *settings, const gr_family *family, const char *key,
                         const char *gpt2_key, int64_t usual, int64_t most, gr_error *error) {
    if (family == &gr_gpt2_family && !gr_setting_of(settings, key))
        key = gpt2_key;
    int64_t size = gr_setting_size(settings, key, usual, error);
    if (size > most)
        gr_fail(error, GR_UNSUPPORTED, "%s is %" PRId64 ", and the limit is %" PRId64, key, size,
                most);
    return size;
}

static void read_gpt2(const json_t *settings, gr_gpt_config *config, gr_error *error) {
    config->hidden = gr_setting_size(settings, "n_inner", 0, error);
    config->epsilon = gr_setting_positive(settings, "layer_norm_epsilon", 1e-5, error);
    config->activation = read_activation(settings, "activation_function", error);
    config->attention_scale = gr_setting_flag(settings, "scale_attn_weights", true, error) ? 0 : 1;
    config->scale_by_layer =
        gr_setting_flag(settings, "scale_attn_by_inverse_layer_idx", false, error);
}

static void read_llama_like(const json_t *settings, const gr_family *family, gr_gpt_config *config,
                            gr_error *error) {
    config->hidden = gr_setting_size(settings, "intermediate_size", family->hidden, error);
    config->epsilon = gr_setting_positive(settings, "rms_norm_eps", 1e-6, error);
    config->activation = read_activation(settings, "hidden_act", error);
    // Here a null means as many as there are heads, even where the family has another default.
    bool is_stated = json_object_get(settings, "num_key_value_heads") != NULL;
    config->key_heads = (int)gr_setting_size(settings, "num_key_value_heads",
                                             is_stated ? 0 : family->key_heads, error);
    int64_t usual = family->head_size ? family->head_size : config->width / config->heads;
    config->head_size =
        read_size(settings, family, "head_dim", NULL, usual, GR_LARGEST_HEAD, error);
    if (config->head_size < 2 || config->head_size % 2 != 0)
        gr_fail(error, GR_FORMAT, "head_dim is %" PRId64 ", and RoPE needs an even number from 2",
                config->head_size);

    // Qwen2's biases are fixed, and Qwen3's MLP has none.
    config->output_bias =
        family != &gr_qwen2_family && gr_setting_flag(settings, "attention_bias", false, error);
    config->qkv_bias = family == &gr_qwen2_family || config->output_bias;
    config->mlp_bias =
        family == &gr_llama_family && gr_setting_flag(settings, "mlp_bias", false, error);
    config->qk_norm = family == &gr_qwen3_family;
    gr_read_rope(settings, config, error);
}

// A window is not implemented. But one that no layer uses, or that spans the context, cuts nothing.
static void check_window(const json_t *settings, const gr_family *family,
                         const gr_gpt_config *config, gr_error *error) {
    bool is_qwen = family == &gr_qwen2_family || family == &gr_qwen3_family;
    bool is_stated = json_object_get(settings, "sliding_window") != NULL;
    int64_t window = 0;
    if (!is_qwen || gr_setting_flag(settings, "use_sliding_window", false, error))
        window =
            gr_setting_size(settings, "sliding_window", is_qwen && !is_stated ? 4096 : 0, error);

    const json_t *types = gr_setting_of(settings, "layer_types");
    const json_t *first = gr_setting_of(settings, "max_window_layers");
    bool slides = !types && (!is_qwen || (first ? json_number_value(first) : 28) < config->layers);
    if (types && json_array_size(types) != (size_t)config->layers)
        gr_fail(error, GR_FORMAT, "layer_types must list each of the %d layers", config->layers);
    for (size_t i = 0; i < json_array_size(types); i++) {
        const char *type = json_string_value(json_array_get(types, i));
        if (type && window > 0 && strcmp(type, "sliding_attention") == 0)
            slides = true;
        else if (!type || !gr_is_listed(type, " full_attention attention"))
            gr_fail(error, GR_UNSUPPORTED,
                    "layer_types has %s, and Gradus supports only full_attention",
                    type ? gr_printable_name(type).text : "an item that is no text");
    }
    if (slides && window > 0 && window < config->context)
        gr_fail(error, GR_UNSUPPORTED,
                "sliding_window is %" PRId64 "%s, and Gradus attends only to the whole context. "
                "For texts that short, lower max_position_embeddings to it",
                window, is_qwen ? " with use_sliding_window" : "");
}

// A class such as LlamaForSequenceClassification has the family's name, and predicts no tokens.
static void check_classes(const json_t *classes, gr_error *error) {
    for (size_t i = 0; i < json_array_size(classes); i++) {
        const char *name = json_string_value(json_array_get(classes, i));
        if (name && strstr(name, "For") && !strstr(name, "ForCausalLM"))
            gr_fail(error, GR_UNSUPPORTED,
                    "architectures has %s, and Gradus runs only models that predict the next token",
                    gr_printable_name(name).text);
    }
}

// GPT-2's first files state no type.
static const char *type_of(const json_t *settings) {
    const json_t *type = gr_setting_of(settings, "model_type");
    if (type)
        return json_string_value(type);
    const char *name = json_string_value(gr_item_of(gr_setting_of(settings, "architectures"), 0));
    return !name || strstr(name, "GPT2") == name ? gr_gpt2_family.name : NULL;
}

const gr_family *gr_read_config(const json_t *settings, gr_gpt_config *config, gr_error *error) {
    const gr_family *family = gr_family_named(type_of(settings), "model_type", error);
    if (!family)
        return NULL;
    gr_check_listed_off(settings, unimplemented, error);
    gr_check_choice(settings, "is_causal", "|true|", error);
    check_classes(json_object_get(settings, "architectures"), error);

    *config = (gr_gpt_config){.family = family->decoder};
    config->vocabulary = gr_setting_size(settings, "vocab_size", family->vocabulary, error);
    config->context = read_size(settings, family, "max_position_embeddings", "n_positions",
                                family->context, GR_LONGEST_CONTEXT, error);
    config->width =
        read_size(settings, family, "hidden_size", "n_embd", family->width, INT32_MAX, error);
    config->heads = (int)read_size(settings, family, "num_attention_heads", "n_head", family->heads,
                                   INT32_MAX, error);
    config->layers = (int)read_size(settings, family, "num_hidden_layers", "n_layer",
                                    family->layers, GR_MOST_LAYERS, error);
    config->separate_head =
        !gr_setting_flag(settings, "tie_word_embeddings", family == &gr_gpt2_family, error);
    if (family == &gr_gpt2_family)
        read_gpt2(settings, config, error);
    else
        read_llama_like(settings, family, config, error);
    check_window(settings, family, config, error);
    return error->status == GR_OK ? family : NULL;
}
