// Writing a GGUF file, with the names, types and order of rows that llama.cpp's own tools give.
#include "pretrained/config.h"
#include "pretrained/history.h"
#include "pretrained/tokenizer/tokenizer.h"

#include "io/gguf_writer.h"

#include <gradus/quantize.h>

#include <string.h>

static const struct file_type {
    const char *name;
    int number;       // for general.file_type
    const char *head; // whose errors reach the logits undiluted
} file_types[] = {{"f16", 1, "f16"}, {"q8_0", 7, "q8_0"}, {"q4_0", 2, "q8_0"}};

enum { BLOCK = 32, QUANTIZATION_VERSION = 2 };

// ---- Settings

// llama.cpp has these built in for each architecture, and would run such a model wrongly.
static const char *setting_without_key(const gr_language_model *model) {
    const gr_gpt_config *config = model->config;
    if (model->family == &gr_gpt2_family) {
        if (config->activation != GR_ACTIVATION_GELU_TANH)
            return "activation_function";
        if (json_is_false(json_object_get(model->settings, "scale_attn_weights")))
            return "scale_attn_weights";
        return config->scale_by_layer ? "scale_attn_by_inverse_layer_idx" : NULL;
    }
    if (config->activation != GR_ACTIVATION_SILU)
        return "hidden_act";
    if (model->family == &gr_qwen2_family && config->head_size * config->heads != config->width)
        return "head_dim";
    if (model->family == &gr_qwen3_family && config->output_bias)
        return "attention_bias";
    return model->family != &gr_llama_family && config->rope.original_context ? "rope_type" : NULL;
}

static gr_name key_of(const gr_language_model *model, const char *key) {
    gr_name whole;
    snprintf(whole.text, sizeof whole.text, "%s.%s", model->family->name, key);
    return whole;
}

static void add_architecture(const gr_language_model *model, gr_gguf_writer *writer) {
    const gr_gpt_config *config = model->config;
    bool is_gpt2 = model->family == &gr_gpt2_family;
    const struct {
        const char *key;
        int64_t size;
        bool is_gpt2_s;
    } sizes[] = {{"block_count", config->layers, true},
                 {"context_length", config->context, true},
                 {"embedding_length", config->width, true},
                 {"feed_forward_length", config->hidden, true},
                 {"attention.head_count", config->heads, true},
                 {"attention.head_count_kv", config->key_heads, false},
                 {"attention.key_length", config->head_size, false},
                 {"attention.value_length", config->head_size, false},
                 {"rope.dimension_count", config->head_size, false},
                 {"vocab_size", config->vocabulary, false}};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        if (!is_gpt2 || sizes[i].is_gpt2_s)
            gr_gguf_add_u32(writer, key_of(model, sizes[i].key).text, sizes[i].size);
    const char *epsilon =
        is_gpt2 ? "attention.layer_norm_epsilon" : "attention.layer_norm_rms_epsilon";
    gr_gguf_add_f32(writer, key_of(model, epsilon).text, config->epsilon);
}

static void add_rope(const gr_language_model *model, gr_gguf_writer *writer) {
    const gr_gpt_config *config = model->config;
    const gr_rope_config *rope = &config->rope;
    gr_gguf_add_f32(writer, key_of(model, "rope.freq_base").text, rope->theta);
    if (rope->factor != 1 && !rope->original_context) {
        gr_gguf_add_string(writer, key_of(model, "rope.scaling.type").text, "linear");
        gr_gguf_add_f32(writer, key_of(model, "rope.scaling.factor").text, rope->factor);
    }
    if (!rope->original_context && !rope->divisors)
        return;
    float divisors[GR_LARGEST_HEAD / 2];
    int64_t pairs = config->head_size / 2;
    for (int64_t i = 0; i < pairs; i++)
        divisors[i] = rope->divisors ? rope->divisors[i] : (float)gr_llama3_divisor(config, i);
    gr_gguf_add_tensor(writer, "rope_freqs.weight",
                       gr_from(model->context, GR_F32, GR_SHAPE(pairs), divisors), "f32");
}

// A GGUF base has its name, its licence and its authors under general.*.
static void add_credits(const gr_language_model *model, gr_gguf_writer *writer) {
    gr_file *base = gr_file_open(model->context, model->path);
    for (int64_t i = 0; i < gr_file_key_count(base); i++) {
        const char *key = gr_file_key(base, i);
        if (strstr(key, "general.") == key && !strstr(key, ".sampling.") &&
            !gr_is_listed(strchr(key, '.') + 1,
                          " architecture type file_type quantization_version alignment"))
            gr_gguf_add_value(writer, key, gr_file_metadata(base, key));
    }
    gr_file_close(base);
}

// ---- Tensors

static const char *format_for(const gr_language_model *model, const gr_parameter *parameter,
                              const struct file_type *type) {
    gr_shape shape = gr_shape_of(parameter->tensor);
    if (shape.rank < 2 || strcmp(parameter->name, "wpe.weight") == 0)
        return "f32";
    if (shape.sizes[1] % BLOCK != 0)
        return "f16";
    const char *head = model->config->separate_head ? GR_HEAD : model->family->token_table;
    return strcmp(parameter->name, head) == 0 ? type->head : type->name;
}

// `format`, or the next finer one that keeps the weight's fine-tune. A weight that is in a format
// already is copied as it is.
static const char *fine_enough(const char *format, gr_tensor *weight, const char *history) {
    const char *own = gr_weight_format_of(weight);
    while (gr_would_lose_tuning(history, format) && !(own && strcmp(own, format) == 0))
        format = strcmp(format, "q4_0") == 0 ? "q8_0" : "f16";
    return format;
}

// Returns whether it got a finer format than its usual one.
static bool add_weight(const gr_language_model *model, const gr_parameter *parameter,
                       gr_tensor *weight, const char *usual, gr_gguf_writer *writer) {
    const char *history = gr_history_of(model, parameter->name, weight);
    const char *format = fine_enough(usual, weight, history);
    if (history)
        gr_gguf_add_string(writer, gr_history_key(parameter->name).text, history);
    // The writer reads a tensor only as it saves. One that had to be computed is rounded at once,
    // so that it waits in its small form.
    if (weight->storage != parameter->tensor->storage && strcmp(format, "f32") != 0)
        weight = gr_quantize(weight, format);
    gr_gguf_add_tensor(writer, gr_gguf_name(parameter->name).text, weight, format);
    return format != usual;
}

// Returns how many did.
static size_t add_parameters(const gr_language_model *model, const struct file_type *type,
                             gr_gguf_writer *writer) {
    size_t finer = 0;
    for (size_t i = 0; i < model->module->count && gr_ok(model->context); i++) {
        const gr_parameter *parameter = &model->module->parameters[i];
        gr_scope scope = gr_scope_begin(model->context);
        gr_tensor *weight = gr_merged_parameter(model, i, model->family == &gr_llama_family);
        if (weight)
            finer +=
                add_weight(model, parameter, weight, format_for(model, parameter, type), writer);
        gr_scope_end(scope);
        if (!gr_ok(model->context))
            gr_error_prefix(&model->context->error, "%s", parameter->name);
    }
    return finer;
}

static void save(const gr_language_model *model, const char *path, const struct file_type *type,
                 size_t *finer) {
    gr_gguf_writer writer = {.context = model->context};
    gr_gguf_add_string(&writer, "general.architecture", model->family->name);
    gr_gguf_add_string(&writer, "general.type", "model");
    gr_gguf_add_u32(&writer, "general.file_type", type->number);
    gr_gguf_add_u32(&writer, "general.quantization_version", QUANTIZATION_VERSION);
    if (model->is_gguf)
        add_credits(model, &writer);
    add_architecture(model, &writer);
    if (model->family != &gr_gpt2_family)
        add_rope(model, &writer);
    gr_tokenizer_write_gguf(model->tokenizer, model->config->vocabulary, &writer);
    gr_write_gguf_generation(model->generation, model->tokenizer, &writer);
    *finer = add_parameters(model, type, &writer);
    gr_gguf_save(&writer, path);
}

gr_status gr_language_model_save_gguf(const gr_language_model *model, const char *path,
                                      const char *type, size_t *finer) {
    gr_call call = GR_CALL_ON(model ? model->context : NULL);
    if (!model || !gr_enter(&call))
        return gr_call_status(&call);
    const struct file_type *chosen = NULL;
    for (size_t i = 0; type && i < sizeof file_types / sizeof *file_types; i++)
        if (strcmp(type, file_types[i].name) == 0)
            chosen = &file_types[i];
    if (!path || !chosen)
        gr_refuse(call.context, "it needs a path, and the type f16, q8_0 or q4_0");
    else if (setting_without_key(model))
        gr_fail(&call.context->error, GR_UNSUPPORTED,
                "%s: a GGUF file of the %s architecture cannot hold its %s", model->path,
                model->family->name, setting_without_key(model));
    else
        save(model, path, chosen, finer ? finer : &(size_t){0});
    return gr_leave_status(&call);
}
