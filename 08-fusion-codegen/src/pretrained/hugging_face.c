// A model in a folder, as transformers saves it: config.json, safetensors files and a tokenizer.
#include "pretrained/config.h"
#include "pretrained/tokenizer/tokenizer.h"
#include "pretrained/weights.h"

#include <string.h>

static bool read_config(gr_language_model *model, gr_gpt_config *config) {
    gr_error *error = &model->context->error;
    gr_path path = gr_path_in(model->path, "config.json");
    bool has_adapter = gr_exists(gr_path_in(model->path, "adapter_config.json").text);
    if (!gr_exists(path.text))
        return gr_fail(error, GR_IO, "%s has no config.json%s", model->path,
                       has_adapter
                           ? "; it is an adapter, so give it as --adapter, and its base as --model"
                           : ", so it is no model's folder. For a GGUF file, name the file");
    // transformers would add the adapter, though the weights may have it already.
    if (has_adapter)
        return gr_fail(error, GR_UNSUPPORTED,
                       "%s has both config.json and adapter_config.json; move the adapter to a "
                       "folder of its own, and give that as --adapter",
                       model->path);
    model->settings = gr_read_json(path.text, error);
    if (!model->settings)
        return false;
    model->family = gr_read_config(model->settings, config, error);
    return model->family || gr_error_prefix(error, "%s", path.text);
}

// Before generation_config.json was introduced, these stood in config.json.
static const char older_generation_keys[] =
    " max_length max_new_tokens min_length min_new_tokens do_sample num_beams num_beam_groups"
    " temperature top_k top_p min_p typical_p epsilon_cutoff eta_cutoff repetition_penalty"
    " encoder_repetition_penalty no_repeat_ngram_size encoder_no_repeat_ngram_size bad_words_ids"
    " num_return_sequences forced_bos_token_id forced_eos_token_id remove_invalid_values"
    " exponential_decay_length_penalty suppress_tokens begin_suppress_tokens";

static bool read_generation(gr_language_model *model) {
    gr_error *error = &model->context->error;
    gr_path path = gr_path_in(model->path, "generation_config.json");
    bool has_file = gr_exists(path.text);
    model->generation_source = has_file ? "generation_config.json" : "config.json";
    model->generation = has_file ? gr_read_json(path.text, error) : json_object();
    if (!model->generation)
        return gr_no_memory(error);
    const char *key;
    json_t *value;
    json_object_foreach (model->settings, key, value)
        if (!json_object_get(model->generation, key) &&
            (gr_is_listed(key, " bos_token_id eos_token_id pad_token_id") ||
             (!has_file && gr_is_listed(key, older_generation_keys))))
            gr_setting_put(model->generation, key, json_incref(value), error);
    return gr_ok(model->context);
}

static void open_listed_shards(gr_shards *shards, const char *listing) {
    gr_error *error = &shards->model->context->error;
    json_t *index = gr_read_json(listing, error), *opened = json_object(), *file;
    const char *tensor;
    json_object_foreach (json_object_get(index, "weight_map"), tensor, file) {
        const char *name = json_string_value(file);
        if (!name || strchr(name, '/'))
            gr_fail(error, GR_FORMAT, "%s: its weight_map must name files of its folder", listing);
        else if (!json_object_get(opened, name) && gr_setting_put(opened, name, json_true(), error))
            gr_add_shard(shards, gr_path_in(shards->model->path, name).text);
    }
    if (shards->count == 0)
        gr_fail(error, GR_FORMAT, "%s: it has no weight_map", listing);
    json_decref(opened);
    json_decref(index);
}

static bool open_shards(gr_shards *shards) {
    gr_language_model *model = shards->model;
    gr_path single = gr_path_in(model->path, "model.safetensors");
    gr_path listing = gr_path_in(model->path, "model.safetensors.index.json");
    if (gr_exists(single.text))
        gr_add_shard(shards, single.text);
    else if (gr_exists(listing.text))
        open_listed_shards(shards, listing.text);
    else
        gr_fail(&model->context->error, GR_IO,
                "%s has no model.safetensors; download that, since PyTorch's .bin is not read",
                model->path);
    for (int i = 0; i < shards->count; i++)
        if (strcmp(gr_file_format(shards->files[i]), "safetensors") != 0)
            gr_fail(&model->context->error, GR_FORMAT,
                    "%s: its weights are named as safetensors, and are in the format %s",
                    model->path, gr_file_format(shards->files[i]));
    return gr_ok(model->context);
}

static bool read_tokenizer(gr_language_model *model, int64_t vocabulary) {
    model->tokenizer = gr_tokenizer_read_folder(model->context, model->path);
    return model->tokenizer && (gr_tokenizer_fit(model->tokenizer, vocabulary) ||
                                gr_error_prefix(&model->context->error, "%s", model->path));
}

bool gr_read_model_folder(gr_language_model *model) {
    gr_gpt_config config = {0};
    gr_shards shards = {.model = model};
    bool ok = read_config(model, &config) && read_generation(model) && open_shards(&shards) &&
              gr_check_shards(&shards, &config) && read_tokenizer(model, config.vocabulary) &&
              gr_load_shards(&shards, &config);
    gr_close_shards(&shards);
    return ok;
}
