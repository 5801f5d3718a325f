// The readers of a model's settings. A JSON object is read as config.json and as
// adapter_config.json. It is also written as the keys of a GGUF file, and read as those.
#include "fuzz/fuzz.h"
#include "io/gguf_writer.h"
#include "pretrained/adapter_config.h"
#include "pretrained/config.h"

#include <math.h>

static bool refused(gr_error *error) {
    gr_error_prefix(error, "settings");
    return gr_fuzz_refused(error, "settings");
}

static bool read_as_config(const json_t *settings) {
    gr_error error = {0};
    gr_gpt_config config;
    const gr_family *family = gr_read_config(settings, &config, &error);
    if (!family)
        return refused(&error);
    GR_HOLDS(error.status == GR_OK && config.family == family->decoder);
    GR_HOLDS(config.vocabulary > 0 && config.width > 0 && config.heads > 0 && config.epsilon > 0);
    GR_HOLDS(config.layers > 0 && config.layers <= GR_MOST_LAYERS);
    GR_HOLDS(config.context > 0 && config.context <= GR_LONGEST_CONTEXT);
    GR_HOLDS(config.head_size % 2 == 0 && config.head_size <= GR_LARGEST_HEAD);
    for (int64_t i = 0; config.rope.original_context && i < config.head_size / 2; i++)
        GR_HOLDS(isfinite(gr_llama3_divisor(&config, i)) && gr_llama3_divisor(&config, i) > 0);
    return true;
}

static bool read_as_adapter(const json_t *settings) {
    gr_error error = {0};
    if (!gr_check_adapter_config(settings, &error))
        return refused(&error);
    gr_lora_sizes sizes =
        gr_lora_sizes_of(settings, &gr_llama_family, "model.layers.1.self_attn.q_proj", &error);
    GR_HOLDS(sizes.rank >= 0 && isfinite(sizes.alpha));
    return error.status == GR_OK || refused(&error);
}

static bool write_keys(gr_context *context, json_t *settings) {
    gr_gguf_writer writer = {.context = context};
    const char *key;
    json_t *value;
    json_object_foreach (settings, key, value) {
        if (json_is_string(value))
            gr_gguf_add_string(&writer, key, json_string_value(value));
        else if (json_is_integer(value))
            gr_gguf_add_number(&writer, key, "u64", &(json_int_t){json_integer_value(value)});
        else if (json_is_real(value))
            gr_gguf_add_number(&writer, key, "f32", &(float){(float)json_real_value(value)});
        else if (json_is_boolean(value))
            gr_gguf_add_bool(&writer, key, json_is_true(value));
        else
            gr_gguf_add_numbers(&writer, key, "u8", "ab", json_array_size(value) % 3);
    }
    return gr_gguf_save(&writer, "settings.gguf");
}

static bool read_as_gguf(json_t *keys) {
    if (!json_object_get(keys, "general.architecture"))
        return false;
    gr_context *context = gr_open("ref");
    gr_file *file = write_keys(context, keys) ? gr_file_open(context, "settings.gguf") : NULL;
    gr_error error = {0};
    json_t *settings = file ? gr_settings_of_gguf(file, &error) : NULL;
    json_t *generation = settings ? gr_generation_of_gguf(file, NULL, &error) : NULL;
    bool accepted = file && (error.status == GR_OK ? read_as_config(settings) : refused(&error));
    json_decref(settings);
    json_decref(generation);
    gr_close(context);
    return accepted;
}

bool gr_fuzz_one(const char *input, size_t size) {
    json_t *settings = json_loadb(input, size, 0, NULL);
    bool accepted =
        json_is_object(settings) &&
        (read_as_config(settings) || read_as_adapter(settings) || read_as_gguf(settings));
    json_decref(settings);
    return accepted;
}
