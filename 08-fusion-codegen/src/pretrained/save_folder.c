// Writing a Hugging Face folder: new weights, and everything else as the base has it.
#include "pretrained/config.h"
#include "pretrained/model.h"
#include "pretrained/tokenizer/tokenizer.h"

#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

enum { DEEPEST_FOLDER = 4 };

// ---- The settings

static void add_gguf_settings(const gr_language_model *model, json_t *settings, gr_error *error) {
    const char *const keys[] = {"bos_token_id", "eos_token_id", "pad_token_id"};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        json_t *id = json_object_get(model->generation, keys[i]);
        gr_setting_put(settings, keys[i], id ? json_incref(id) : json_null(), error);
    }
    if (model->config->rope.divisors)
        gr_setting_put(settings, "rope_scaling", gr_scaling_of_divisors(model->config, error),
                       error);
}

json_t *gr_settings_to_save(const gr_language_model *model) {
    gr_error *error = &model->context->error;
    json_t *settings = json_copy(model->settings);
    // transformers loads the weights in this type, and half precision would undo a short training.
    const char *const types[] = {"dtype", "torch_dtype"};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        if (gr_setting_of(settings, types[i]))
            gr_setting_put(settings, types[i], json_string("float32"), error);
    if (model->config->separate_head &&
        gr_setting_flag(settings, "tie_word_embeddings", model->family == &gr_gpt2_family, error))
        gr_setting_put(settings, "tie_word_embeddings", json_false(), error);
    if (model->is_gguf)
        add_gguf_settings(model, settings, error);
    if (settings && gr_ok(model->context))
        return settings;
    json_decref(settings);
    gr_no_memory(error);
    gr_error_prefix(error, "%s", model->path);
    return NULL;
}

// ---- The base's other files

// Of a file or a folder.
static bool is_left_behind(const char *name) {
    static const char *const patterns[] = {
        // the old weights in any format
        "*.safetensors", "*.index.json", "pytorch_model*", "adapter_model*", "*.bin", "*.gguf",
        "*.ggml", "*.llamafile", "*.pt", "*.pth", "*.pte", "*.ckpt*", "*.h5", "*.keras", "*.pb",
        "*.msgpack", "*.npz", "*.ot", "*.onnx*", "*.ort", "*.tflite", "*.mlmodel*", "*.mlpackage",
        "coreml", "openvino*", "*.engine", "*.nemo", "*.pdparams",
        // what is written anew, and the records of another training run
        "config.json", "training.checkpoint", "loss.svg"};
    if (gr_is_listed(name, " training_args.bin tokenizer.bin")) // which hold no weights
        return false;
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

static bool holds_model(const char *folder) {
    return gr_exists(gr_path_in(folder, "config.json").text) ||
           gr_exists(gr_path_in(folder, "adapter_config.json").text) ||
           gr_exists(gr_path_in(folder, "model.safetensors").text);
}

static bool copy_file(const char *from, const char *to, gr_error *error) {
    FILE *source = fopen(from, "rb");
    if (!source)
        return gr_fail(error, GR_IO, "cannot read %s: %s", from, strerror(errno));
    gr_output out = {0};
    char piece[1 << 14];
    if (gr_output_open(&out, to, error)) {
        for (size_t count = sizeof piece; count == sizeof piece;)
            fwrite(piece, 1, count = fread(piece, 1, sizeof piece, source), out.stream);
        if (ferror(source))
            gr_fail(error, GR_IO, "cannot read %s", from);
        else
            gr_output_commit(&out, error);
    }
    gr_output_abandon(&out);
    fclose(source);
    return error->status == GR_OK;
}

// A link to a file is followed, since Hugging Face's cache consists of those. A folder is passed
// over if it is a link or hidden, as .git is, or if it holds another model: the new one, perhaps.
static void copy_files(const char *from, const char *to, int depth, gr_error *error) {
    DIR *entries = opendir(from);
    if (!entries) {
        gr_fail(error, GR_IO, "cannot read the folder %s: %s", from, strerror(errno));
        return;
    }
    for (const struct dirent *entry; error->status == GR_OK && (entry = readdir(entries));) {
        gr_path source = gr_path_in(from, entry->d_name), target = gr_path_in(to, entry->d_name);
        struct stat status;
        if (is_left_behind(entry->d_name) || stat(source.text, &status) != 0 ||
            gr_same_file(source.text, target.text))
            continue;
        if (S_ISREG(status.st_mode))
            copy_file(source.text, target.text, error);
        else if (*entry->d_name != '.' && depth < DEEPEST_FOLDER &&
                 lstat(source.text, &status) == 0 && S_ISDIR(status.st_mode) &&
                 !holds_model(source.text) && gr_make_folder(target.text, error))
            copy_files(source.text, target.text, depth + 1, error);
    }
    closedir(entries);
}

static void set_aside_unless_replaced(const gr_language_model *model, const char *folder,
                                      const char *name) {
    gr_path stale = gr_path_in(folder, name), old;
    snprintf(old.text, sizeof old.text, "%.*s.old", PATH_MAX - 4, stale.text);
    bool is_replaced =
        model->is_gguf
            ? gr_is_listed(name, " generation_config.json tokenizer.json tokenizer_config.json")
            : gr_exists(gr_path_in(model->path, name).text);
    if (!is_replaced && gr_exists(stale.text) && rename(stale.text, old.text) != 0)
        gr_fail(&model->context->error, GR_IO, "cannot rename %s: %s", stale.text, strerror(errno));
}

// A file of settings that an earlier model left in the folder would be read as this one's. With an
// adapter_config.json there, transformers would add the adapter a second time.
static bool set_aside_stale_files(const gr_language_model *model, const char *folder) {
    static const char *const names[] = {"adapter_config.json", "generation_config.json",
                                        "tokenizer.json",      "tokenizer_config.json",
                                        "added_tokens.json",   "special_tokens_map.json",
                                        "vocab.json",          "merges.txt",
                                        "tokenizer.model",     "chat_template.jinja",
                                        "chat_template.json"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        set_aside_unless_replaced(model, folder, names[i]);

    const char *templates = "additional_chat_templates";
    DIR *entries = opendir(gr_path_in(folder, templates).text);
    for (const struct dirent *entry; entries && (entry = readdir(entries));)
        if (fnmatch("*.jinja", entry->d_name, 0) == 0)
            set_aside_unless_replaced(model, folder, gr_path_in(templates, entry->d_name).text);
    if (entries)
        closedir(entries);
    return gr_ok(model->context);
}

// ---- The whole

static gr_tensor *as_stored(const gr_language_model *model, size_t number) {
    gr_tensor *weight = gr_merged_parameter(model, number, false);
    bool is_transposed = gr_is_stored_transposed(model->module->parameters[number].name);
    return is_transposed ? gr_view_transpose(weight) : weight;
}

static void save_other_files(const gr_language_model *model, const char *folder) {
    gr_error *error = &model->context->error;
    if (!model->is_gguf)
        copy_files(model->path, folder, 1, error);
    else if (gr_tokenizer_write_folder(model->tokenizer, folder))
        gr_write_json(gr_path_in(folder, "generation_config.json").text,
                      json_incref(model->generation), error);
}

gr_status gr_language_model_save(const gr_language_model *model, const char *folder) {
    gr_call call = GR_CALL_ON(model ? model->context : NULL);
    if (!model || !gr_enter(&call))
        return gr_call_status(&call);
    gr_error *error = &call.context->error;
    json_t *settings =
        folder ? gr_settings_to_save(model) : gr_refuse(call.context, "the folder is NULL");
    if (settings && gr_make_folder(folder, error) &&
        gr_save_parameters(model, gr_path_in(folder, "model.safetensors").text, "", as_stored,
                           NULL) &&
        gr_write_json(gr_path_in(folder, "config.json").text, json_incref(settings), error) &&
        set_aside_stale_files(model, folder))
        save_other_files(model, folder);
    json_decref(settings);
    return gr_leave_status(&call);
}
