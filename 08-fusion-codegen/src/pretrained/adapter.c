// LoRA adapters as PEFT stores them: adapter_config.json and adapter_model.safetensors.
#include "pretrained/adapter_config.h"
#include "pretrained/model.h"

#include "base/alloc.h"
#include "io/directory.h"
#include "nn/layers.h"

#include <gradus/autograd.h>
#include <gradus/quantize.h>

#include <string.h>

// ---- Loading

typedef struct loading {
    gr_language_model *model;
    gr_error *error;
    const char *folder;
    const json_t *config;
    gr_file *file;
    bool has_formats; // an adapted weight is in a format
} loading;

static void mismatch(const loading *self, const char *fault, const char *name) {
    gr_fail(self->error, GR_FORMAT,
            "%s is an adapter for another model: it %s %s. Give the model that it was trained on",
            self->folder, fault, gr_printable_name(name).text);
}

static gr_name stored_name(const gr_language_model *model, const gr_linear *layer, char half) {
    gr_name name;
    snprintf(name.text, sizeof name.text, GR_ADAPTER_PREFIX "%.200s.lora_%c.weight",
             gr_transformers_name(model->family, layer->name).text, half);
    return name;
}

static bool has_shape(const gr_file *file, const char *name, gr_shape needed) {
    gr_shape stored = gr_file_shape(file, gr_file_find(file, name));
    return gr_same_shape(&stored, &needed);
}

static void attach(loading *self, gr_linear *layer, gr_lora_sizes sizes) {
    gr_language_model *model = self->model;
    gr_name a = stored_name(model, layer, 'A'), b = stored_name(model, layer, 'B');
    gr_shape shape = gr_shape_of(layer->weight);
    if (gr_file_find(self->file, a.text) < 0)
        mismatch(self, "lacks", layer->name);
    else if (!has_shape(self->file, a.text, GR_SHAPE(sizes.rank, shape.sizes[1])) ||
             !has_shape(self->file, b.text, GR_SHAPE(shape.sizes[0], sizes.rank)))
        mismatch(self, "has another shape for", layer->name);
    if (gr_lora_attach(model->module, layer->name, sizes.rank, sizes.alpha) != GR_OK)
        return;
    gr_file_load_into(self->file, a.text, layer->lora_a);
    gr_file_load_into(self->file, b.text, layer->lora_b);
    // B has a row for each of the weight's, and so must follow their order.
    if (model->config->rope.interleaved && gr_is_turned(b.text)) {
        gr_tensor *rows = gr_detach(layer->lora_b);
        gr_assign(rows, gr_reorder_rows(rows, model->config->head_size, true));
    }
    self->has_formats |= gr_weight_format_of(layer->weight) != NULL;
}

static void attach_all(loading *self, const char *config_path) {
    gr_language_model *model = self->model;
    for (size_t i = 0, count = model->module->count; i < count && gr_ok(model->context); i++) {
        gr_linear *layer = gr_linear_at(model->module, i);
        if (!layer)
            continue;
        gr_name name = gr_transformers_name(model->family, layer->name);
        gr_lora_sizes sizes = gr_lora_sizes_of(self->config, model->family, name.text, self->error);
        if (!gr_ok(model->context))
            gr_error_prefix(self->error, "%s", config_path);
        else if (sizes.rank > 0)
            attach(self, layer, sizes);
        else if (gr_file_find(self->file, stored_name(model, layer, 'A').text) >= 0)
            gr_fail(self->error, GR_FORMAT,
                    "%s has weights for %s, which its target_modules, exclude_modules and "
                    "layers_to_transform leave out",
                    self->folder, layer->name);
    }
}

// With an adapter for the head, peft saves the head itself.
static void check_head(const loading *self, const char *name) {
    gr_tensor *head = gr_module_look_up(self->model->module, GR_HEAD);
    if (!has_shape(self->file, name, gr_shape_of(head)) ||
        !gr_agree_to_rounding(gr_file_load(self->file, name), gr_detach(head),
                              self->model->rounding))
        mismatch(self, "has other weights in", name);
}

static bool is_parameter(const gr_language_model *model, const char *stored) {
    gr_name inner = gr_transformers_name(model->family, ""); // what its parameters' names lack
    if (strncmp(stored, GR_ADAPTER_PREFIX, strlen(GR_ADAPTER_PREFIX)) != 0)
        return false;
    const char *whole = stored + strlen(GR_ADAPTER_PREFIX), *name = whole;
    if (strncmp(name, inner.text, strlen(inner.text)) == 0)
        name += strlen(inner.text);
    return gr_module_look_up(model->module, name) &&
           strcmp(gr_transformers_name(model->family, name).text, whole) == 0;
}

static void check_all_used(const loading *self) {
    const gr_language_model *model = self->model;
    for (int64_t i = 0; i < gr_file_count(self->file) && gr_ok(model->context); i++) {
        const char *name = gr_file_name(self->file, i);
        if (strstr(name, ".lm_head.") && !model->config->separate_head)
            gr_fail(self->error, GR_UNSUPPORTED,
                    "%s has %s, and Gradus adapts no head that is tied to the token table",
                    self->folder, gr_printable_name(name).text);
        else if (strcmp(name, GR_ADAPTER_PREFIX "lm_head.base_layer.weight") == 0)
            check_head(self, name);
        else if (!strstr(name, ".lora_A.") && !strstr(name, ".lora_B."))
            gr_fail(self->error, GR_UNSUPPORTED, "%s has %s, and Gradus adapts only linear layers",
                    self->folder, gr_printable_name(name).text);
        else if (!is_parameter(model, name))
            mismatch(self, "has", name);
    }
    if (gr_file_count(self->file) == 0)
        gr_fail(self->error, GR_FORMAT, "%s: its adapter has no weights", self->folder);
}

static bool is_attached(const gr_module *module) {
    return gr_belongs_to_adapter(module->parameters[module->count - 1].name);
}

static void load(gr_language_model *model, const char *folder) {
    gr_error *error = &model->context->error;
    gr_path path = gr_path_in(folder, "adapter_config.json");
    json_t *config = gr_read_json(path.text, error);
    if (config && !gr_check_adapter_config(config, error))
        gr_error_prefix(error, "%s", path.text);
    gr_file *file =
        gr_file_open(model->context, gr_path_in(folder, "adapter_model.safetensors").text);
    loading self = {model, error, folder, config, file, false};
    attach_all(&self, path.text);
    check_all_used(&self);
    gr_check_fingerprint(
        model, gr_metadata_string(gr_file_metadata(file, GR_FINGERPRINT_KEY), 0, NULL), folder);
    gr_file_close(file);
    json_decref(config);
    // Merged, an adapter costs nothing. But a weight in a format would have to be widened for it.
    if (!self.has_formats)
        gr_lora_merge(model->module);
    model->has_adapter = gr_ok(model->context);
}

gr_status gr_language_model_load_adapter(gr_language_model *model, const char *folder) {
    gr_call call = GR_CALL_ON(model ? model->context : NULL);
    if (!model || !gr_enter(&call))
        return gr_call_status(&call);
    if (!folder)
        gr_refuse(call.context, "the folder is NULL");
    else if (model->has_adapter || is_attached(model->module))
        gr_refuse(call.context, "the model has an adapter already");
    else
        load(model, folder);
    return gr_leave_status(&call);
}

// ---- Saving

// Whether each linear layer whose name ends so has an adapter.
static bool are_all_adapted(const gr_module *module, const char *end) {
    gr_name weight;
    snprintf(weight.text, sizeof weight.text, "%s.weight", end);
    for (size_t i = 0; i < module->count; i++)
        if (gr_name_ends_in(module->parameters[i].name, weight.text) &&
            !gr_linear_at(module, i)->lora_a)
            return false;
    return true;
}

static bool has_text(const json_t *list, const char *text) {
    for (size_t i = 0; i < json_array_size(list); i++)
        if (strcmp(json_string_value(json_array_get(list, i)), text) == 0)
            return true;
    return false;
}

static void note_pattern(json_t *config, const char *key, const char *layer, json_t *value,
                         gr_error *error) {
    if (!json_object_get(config, key))
        gr_setting_put(config, key, json_object(), error);
    gr_setting_put(json_object_get(config, key), layer, value, error);
}

// The first adapter gives r and lora_alpha, and patterns give those of any that differs from it.
static void describe_layer(const gr_language_model *model, const gr_linear *layer, json_t *config) {
    gr_error *error = &model->context->error;
    int64_t rank = gr_shape_of(layer->lora_a).sizes[0];
    double alpha = layer->lora_scale * (double)rank;
    json_t *targets = json_object_get(config, "target_modules");
    if (json_array_size(targets) == 0) {
        gr_setting_put(config, "r", json_integer(rank), error);
        gr_setting_put(config, "lora_alpha", json_real(alpha), error);
    }
    gr_name whole = gr_transformers_name(model->family, layer->name);
    if (rank != json_integer_value(json_object_get(config, "r")))
        note_pattern(config, "rank_pattern", whole.text, json_integer(rank), error);
    if (alpha != json_real_value(json_object_get(config, "lora_alpha")))
        note_pattern(config, "alpha_pattern", whole.text, json_real(alpha), error);

    const char *dot = strrchr(whole.text, '.');
    const char *target = dot && are_all_adapted(model->module, dot + 1) ? dot + 1 : whole.text;
    if (!has_text(targets, target) && json_array_append_new(targets, json_string(target)) != 0)
        gr_no_memory(error);
}

static gr_tensor *if_adapter_s(const gr_language_model *model, size_t number) {
    const gr_parameter *parameter = &model->module->parameters[number];
    return gr_belongs_to_adapter(parameter->name)
               ? gr_in_row_order(model, parameter->name, parameter->tensor, false)
               : NULL;
}

static void save(const gr_language_model *model, const char *folder) {
    json_t *config = json_pack("{ss ss so? sn sn s[] sb ss}", "peft_type", "LORA", "task_type",
                               "CAUSAL_LM", "base_model_name_or_path", json_string(model->path),
                               "r", "lora_alpha", "target_modules", "fan_in_fan_out",
                               model->family == &gr_gpt2_family, "bias", "none");
    for (size_t i = 0; i < model->module->count; i++) {
        const gr_linear *layer = gr_linear_at(model->module, i);
        if (layer && layer->lora_a)
            describe_layer(model, layer, config);
    }
    char *fingerprint = gr_make_fingerprint(model);
    if (fingerprint && gr_make_folder(folder, &model->context->error) &&
        gr_save_parameters(model, gr_path_in(folder, "adapter_model.safetensors").text,
                           GR_ADAPTER_PREFIX, if_adapter_s, fingerprint))
        gr_write_json(gr_path_in(folder, "adapter_config.json").text, json_incref(config),
                      &model->context->error);
    gr_free(fingerprint);
    json_decref(config);
}

gr_status gr_language_model_save_adapter(const gr_language_model *model, const char *folder) {
    gr_call call = GR_CALL_ON(model ? model->context : NULL);
    if (!model || !gr_enter(&call))
        return gr_call_status(&call);
    if (!folder)
        gr_refuse(call.context, "the folder is NULL");
    else if (!is_attached(model->module))
        gr_refuse(call.context, "the model has no adapter that is apart from its weights");
    else if (gr_exists(gr_path_in(folder, "config.json").text))
        gr_refuse(call.context, "%s holds a whole model; name another folder", folder);
    else
        save(model, folder);
    return gr_leave_status(&call);
}
