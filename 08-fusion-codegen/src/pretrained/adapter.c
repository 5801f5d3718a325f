// LoRA adapters as PEFT stores them: adapter_config.json and adapter_model.safetensors.
#include "pretrained/model.h"

#include "nn/layers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define PREFIX GR_ADAPTER_PREFIX

static bool read_config(const json_t *config, int64_t *rank, double *alpha, gr_error *error) {
    static const char *const choices[][2] = {
        {"peft_type", "|\"LORA\"|"},
        {"use_dora", "|false|"},
        {"rank_pattern", "|{}|"},
        {"alpha_pattern", "|{}|"},
        {"bias", "|\"none\"|"},
        {"lora_bias", "|false|"},
        {"modules_to_save", "|null|[]|"},
        {"layer_replication", "|null|"},
        {"alora_invocation_tokens", "|null|"},
        // The others change the base model's weights as they start.
        {"init_lora_weights", "|true|false|\"gaussian\"|\"eva\"|\"orthogonal\"|"}};
    for (size_t i = 0; i < sizeof choices / sizeof *choices; i++)
        if (!gr_check_choice(config, choices[i][0], choices[i][1], error))
            return false;
    const json_t *given = json_object_get(config, "lora_alpha");
    *rank = json_integer_value(json_object_get(config, "r"));
    if (*rank < 1 || !json_is_number(given))
        return gr_fail(error, GR_FORMAT, "it needs the numbers r and lora_alpha");
    *alpha = json_number_value(given) *
             (json_is_true(json_object_get(config, "use_rslora")) ? sqrt((double)*rank) : 1);
    return true;
}

// Whether the settings promise an adapter for this layer. A pattern, or a choice of layers, is not
// followed up.
static bool is_promised(const json_t *config, const char *layer) {
    const json_t *only = json_object_get(config, "layers_to_transform");
    const json_t *except = json_object_get(config, "exclude_modules");
    if ((only && !json_is_null(only)) || (except && !json_is_null(except)))
        return false;
    char name[sizeof(gr_name) + 16];
    int length = snprintf(name, sizeof name, ".transformer.%s", layer);
    size_t i;
    const json_t *target;
    json_array_foreach (json_object_get(config, "target_modules"), i, target) {
        int start = length - (int)json_string_length(target);
        if (start > 0 && start < length && name[start - 1] == '.' &&
            strcmp(name + start, json_string_value(target)) == 0)
            return true;
    }
    return false;
}

static bool mismatch(gr_error *error, const char *folder, const char *fault, const char *name) {
    return gr_fail(
        error, GR_FORMAT,
        "%s is an adapter for another model: it %s %.100s. Give the model that it was trained on",
        folder, fault, name);
}

// Returns whether the file has an adapter for the layer.
static bool attach(gr_module *module, gr_linear *layer, gr_file *file, gr_adapter adapter,
                   const char *folder) {
    char names[2][sizeof(gr_name) + 64];
    for (int i = 0; i < 2; i++) {
        snprintf(names[i], sizeof *names, PREFIX "%s.lora_%c.weight", layer->name, "AB"[i]);
        const int64_t *sizes = layer->weight->view.shape.sizes;
        gr_shape needed = i ? GR_SHAPE(sizes[0], adapter.rank) : GR_SHAPE(adapter.rank, sizes[1]);
        int64_t index = gr_file_find(file, names[i]);
        gr_shape stored = gr_file_shape(file, index);
        if (index < 0 && i == 0)
            return false;
        if (!gr_same_shape(&stored, &needed))
            return mismatch(&module->context->error, folder, "has another shape for", layer->name);
    }
    gr_lora_attach(module, layer->name, adapter.rank, adapter.alpha);
    gr_file_load_into(file, names[0], layer->lora_a);
    gr_file_load_into(file, names[1], layer->lora_b);
    return true;
}

static void attach_all(gr_module *module, const json_t *config, gr_file *file, gr_adapter adapter,
                       const char *folder) {
    gr_error *error = &module->context->error;
    for (size_t i = 0, count = module->count; i < count && gr_ok(module->context); i++) {
        gr_linear *layer = gr_linear_at(module, i);
        if (layer && !attach(module, layer, file, adapter, folder) &&
            is_promised(config, layer->name))
            mismatch(error, folder, "lacks", layer->name);
    }
    for (int64_t i = 0; i < gr_file_count(file); i++) {
        const char *name = gr_file_name(file, i);
        bool known = strncmp(name, PREFIX, strlen(PREFIX)) == 0;
        if (!strstr(name, ".lora_A.") && !strstr(name, ".lora_B."))
            gr_fail(error, GR_UNSUPPORTED, "%s has %.100s, and Gradus adapts only linear layers",
                    folder, name);
        else if (!known || !gr_module_look_up(module, name + strlen(PREFIX)))
            mismatch(error, folder, "has", name);
    }
}

bool gr_gpt2_load_adapter(gr_gpt2 *model, const char *folder) {
    gr_context *context = model->module->context;
    gr_path path = gr_path_in(folder, "adapter_config.json");
    json_t *config = gr_read_json(path.text, &context->error);
    gr_adapter adapter = {0};
    if (config && !read_config(config, &adapter.rank, &adapter.alpha, &context->error))
        gr_error_prefix(&context->error, "%s", path.text);
    gr_file *file = gr_file_open(context, gr_path_in(folder, "adapter_model.safetensors").text);
    if (file)
        attach_all(model->module, config, file, adapter, folder);
    gr_gpt2_check_fingerprint(
        model, gr_metadata_string(gr_file_metadata(file, GR_FINGERPRINT_KEY), 0, NULL), folder);
    gr_file_close(file);
    json_decref(config);
    return gr_lora_merge(model->module) == GR_OK;
}

static gr_tensor *if_trained(const gr_module *module, size_t number) {
    return module->parameters[number].tensor->node ? module->parameters[number].tensor : NULL;
}

bool gr_gpt2_save_adapter(const gr_gpt2 *model, gr_adapter adapter, const char *folder) {
    char *fingerprint = gr_gpt2_fingerprint(model);
    bool saved =
        gr_save_renamed(model->module, gr_path_in(folder, "adapter_model.safetensors").text, PREFIX,
                        if_trained, fingerprint);
    free(fingerprint);
    return saved &&
           gr_write_json(gr_path_in(folder, "adapter_config.json").text,
                         json_pack("{ss ss so? sI sf s[s] sb ss}", "peft_type", "LORA", "task_type",
                                   "CAUSAL_LM", "base_model_name_or_path",
                                   json_string(adapter.base), "r", (json_int_t)adapter.rank,
                                   "lora_alpha", adapter.alpha, "target_modules", adapter.target,
                                   "fan_in_fan_out", 1, "bias", "none"),
                         &model->module->context->error);
}
