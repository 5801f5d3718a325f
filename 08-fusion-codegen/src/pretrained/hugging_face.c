// GPT-2 in a folder, as transformers saves it: config.json, model.safetensors and a tokenizer.
#include "pretrained/model.h"

#include "nn/layers.h"
#include "tensor/compute.h"

#include <string.h>

#define PREFIX GR_MODEL_PREFIX

enum { MOST_SHARDS = 64 };

typedef struct shards {
    gr_file *files[MOST_SHARDS];
    const char *names[MOST_SHARDS];
    int count;
    double stored;
} shards;

static bool check_config(const json_t *config, int64_t width, gr_error *error) {
    static const char *const choices[][2] = {
        {"model_type", "|\"gpt2\"|"},
        {"activation_function", "|\"gelu_new\"|\"gelu_pytorch_tanh\"|\"gelu_fast\"|"},
        {"layer_norm_epsilon", "|1e-5|"},
        {"scale_attn_weights", "|true|"},
        {"scale_attn_by_inverse_layer_idx", "|false|"},
        {"add_cross_attention", "|false|"},
        {"tie_word_embeddings", "|true|"},
    };
    for (size_t i = 0; i < sizeof choices / sizeof *choices; i++)
        if (!gr_check_choice(config, choices[i][0], choices[i][1], error))
            return false;
    char inner[32];
    snprintf(inner, sizeof inner, "|%lld|", 4 * (long long)width);
    return gr_check_choice(config, "n_inner", inner, error);
}

static bool read_config(gr_gpt2 *model, const char *folder, gr_error *error) {
    gr_path path = gr_path_in(folder, "config.json");
    if (!gr_exists(path.text))
        return gr_fail(error, GR_IO, "%s has no config.json%s", folder,
                       gr_exists(gr_path_in(folder, "adapter_config.json").text)
                           ? "; it is an adapter, so give it as --adapter, and its base as --model"
                           : ", so it is no model's folder");
    json_t *config = gr_read_json(path.text, error);
    // What the file leaves out is as in the smallest GPT-2.
    const struct {
        const char *key;
        int64_t *size, usual;
    } sizes[] = {{"vocab_size", &model->vocabulary, 50257},
                 {"n_positions", &model->context, 1024},
                 {"n_embd", &model->width, 768},
                 {"n_head", &model->heads, 12},
                 {"n_layer", &model->layers, 12}};
    bool ok = config != NULL;
    for (size_t i = 0; ok && i < sizeof sizes / sizeof *sizes; i++) {
        const json_t *given = json_object_get(config, sizes[i].key);
        *sizes[i].size = given ? json_integer_value(given) : sizes[i].usual;
        ok = (*sizes[i].size > 0 && *sizes[i].size <= INT32_MAX) ||
             gr_fail(error, GR_FORMAT, "%s: %s must be a whole number above 0", path.text,
                     sizes[i].key);
    }
    if (ok && !check_config(config, model->width, error))
        ok = gr_error_prefix(error, "%s: give a model with GPT-2's architecture", path.text);
    json_decref(config);
    return ok;
}

static void open_shard(shards *all, gr_context *context, const char *folder, const char *name) {
    for (int i = 0; name && i < all->count; i++)
        if (strcmp(all->names[i], name) == 0)
            return;
    if (!name || strchr(name, '/') || all->count == MOST_SHARDS) {
        gr_fail(&context->error, GR_FORMAT, "%s: its index must name up to %d files of this folder",
                folder, MOST_SHARDS);
        return;
    }
    all->names[all->count] = name;
    all->files[all->count] = gr_file_open(context, gr_path_in(folder, name).text);
    all->stored += gr_count_stored(all->files[all->count++]);
}

static bool open_shards(shards *all, gr_context *context, const char *folder) {
    gr_path listing = gr_path_in(folder, "model.safetensors.index.json");
    if (gr_exists(gr_path_in(folder, "model.safetensors").text)) {
        open_shard(all, context, folder, "model.safetensors");
    } else if (gr_exists(listing.text)) {
        json_t *index = gr_read_json(listing.text, &context->error), *file;
        const char *tensor;
        json_object_foreach (json_object_get(index, "weight_map"), tensor, file)
            open_shard(all, context, folder, json_string_value(file));
        json_decref(index);
    } else {
        gr_fail(&context->error, GR_IO,
                "%s has no model.safetensors; download that, since PyTorch's .bin is not read",
                folder);
    }
    return gr_ok(context);
}

// GPT-2's linear layers are stored [in, out]. One of them is square, so no shape would tell.
static gr_tensor *as_stored(const gr_module *module, size_t number) {
    gr_tensor *parameter = module->parameters[number].tensor;
    return gr_linear_at(module, number) ? gr_view_transpose(parameter) : parameter;
}

static void load_parameter(const gr_module *module, size_t number, const shards *all,
                           const char *folder) {
    char name[sizeof(gr_name) + sizeof PREFIX];
    snprintf(name, sizeof name, PREFIX "%s", module->parameters[number].name);
    for (int i = 0; i < 2 * all->count; i++) {
        const char *key = i % 2 ? name : name + strlen(PREFIX);
        if (gr_file_find(all->files[i / 2], key) >= 0) {
            gr_file_load_into(all->files[i / 2], key, as_stored(module, number));
            return;
        }
    }
    gr_fail(&module->context->error, GR_FORMAT, "%s: the weights lack %s", folder, name);
}

// Passing over a block would run the first layers of a deeper model without a word.
static void check_depth(const gr_gpt2 *model, const shards *all, const char *folder) {
    char name[64];
    snprintf(name, sizeof name, PREFIX "h.%d.ln_1.weight", (int)model->layers);
    for (int i = 0; i < all->count; i++)
        if (gr_file_find(all->files[i], name) >= 0 ||
            gr_file_find(all->files[i], name + strlen(PREFIX)) >= 0)
            gr_fail(&model->module->context->error, GR_FORMAT,
                    "%s: the weights have more layers than config.json's %d", folder,
                    (int)model->layers);
}

bool gr_gpt2_from_folder(gr_gpt2 *model, const char *folder) {
    gr_context *context = model->module->context;
    gr_error *error = &context->error;
    shards all = {0};
    if (read_config(model, folder, error) && open_shards(&all, context, folder) &&
        (gr_gpt2_build(model, all.stored) || gr_error_prefix(error, "%s", folder)) &&
        gr_tokenizer_from_folder(&model->tokenizer, folder, (int32_t)model->vocabulary, error))
        check_depth(model, &all, folder);
    for (size_t i = 0; i < model->module->count && gr_ok(context); i++) {
        gr_scope scope = gr_scope_begin(context);
        load_parameter(model->module, i, &all, folder);
        gr_scope_end(scope);
    }
    for (int i = 0; i < all.count; i++)
        gr_file_close(all.files[i]);
    return gr_ok(context);
}

bool gr_gpt2_save(const gr_gpt2 *model, const char *folder) {
    gr_context *context = model->module->context;
    gr_scope scope = gr_scope_begin(context);
    bool saved = gr_save_renamed(model->module, gr_path_in(folder, "model.safetensors").text,
                                 PREFIX, as_stored, NULL);
    gr_scope_end(scope);
    json_t *end = model->end_of_text < 0 ? json_null() : json_integer(model->end_of_text);
    json_t *config =
        json_pack("{ss s[s] sI sI sI sI sI ss sO so}", "model_type", "gpt2", "architectures",
                  "GPT2LMHeadModel", "vocab_size", (json_int_t)model->vocabulary, "n_positions",
                  (json_int_t)model->context, "n_embd", (json_int_t)model->width, "n_head",
                  (json_int_t)model->heads, "n_layer", (json_int_t)model->layers,
                  "activation_function", "gelu_new", "bos_token_id", end, "eos_token_id", end);
    if (!saved)
        json_decref(config);
    return saved &&
           gr_write_json(gr_path_in(folder, "config.json").text, config, &context->error) &&
           gr_tokenizer_save(&model->tokenizer, folder, &context->error);
}
