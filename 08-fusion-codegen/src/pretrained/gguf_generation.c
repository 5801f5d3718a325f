// The settings for generation, between a GGUF file's metadata and transformers' names.
#include "pretrained/config.h"

#include "base/alloc.h"
#include "base/text.h"
#include "io/directory.h"
#include "io/gguf_writer.h"
#include "pretrained/folder/files.h"

#include <string.h>

#define SAMPLING "general.sampling."

// All of generation_config.json, as JSON, since GGUF has keys for only a few of its settings.
#define WHOLE_KEY "gradus.generation_config"

static const struct pair {
    const char *key, *name;
    bool is_whole, samples;
} pairs[] = {
    {SAMPLING "temp", "temperature", false, true},
    {SAMPLING "top_k", "top_k", true, true},
    {SAMPLING "top_p", "top_p", false, true},
    {SAMPLING "min_p", "min_p", false, true},
    {SAMPLING "penalty_repeat", "repetition_penalty", false, false},
};
enum { PAIRS = sizeof pairs / sizeof *pairs };

// The ends of a text, of a turn and of a message.
static const char *const end_keys[] = {"tokenizer.ggml.eos_token_id", "tokenizer.ggml.eot_token_id",
                                       "tokenizer.ggml.eom_token_id"};
enum { END_KEYS = sizeof end_keys / sizeof *end_keys };

// Most files state one end, and count on llama.cpp to know the others by their text.
static const char *const end_texts[] = {"<|endoftext|>", "<|end_of_text|>", "<|im_end|>",
                                        "<|eot_id|>", "<|eom_id|>"};

// ---- Reading

static void add_end(json_t *ends, int64_t id, gr_error *error) {
    for (size_t i = 0; i < json_array_size(ends); i++)
        if (json_integer_value(json_array_get(ends, i)) == id)
            return;
    if (id >= 0 && json_array_append_new(ends, json_integer(id)) != 0)
        gr_no_memory(error);
}

static int64_t id_in(const gr_file *file, const char *key) {
    int64_t id;
    return gr_metadata_integer(gr_file_metadata(file, key), 0, &id) ? id : -1;
}

static void read_tokens(json_t *generation, const gr_file *file, const gr_tokenizer *tokenizer,
                        gr_error *error) {
    json_t *ends = json_array();
    for (int i = 0; i < END_KEYS; i++)
        add_end(ends, id_in(file, end_keys[i]), error);
    for (size_t i = 0; i < sizeof end_texts / sizeof *end_texts; i++)
        add_end(ends, gr_tokenizer_token_to_id(tokenizer, end_texts[i]), error);
    if (json_array_size(ends) > 0)
        gr_setting_put(generation, "eos_token_id",
                       json_incref(json_array_size(ends) > 1 ? ends : json_array_get(ends, 0)),
                       error);
    json_decref(ends);

    const char *const others[][2] = {{"tokenizer.ggml.bos_token_id", "bos_token_id"},
                                     {"tokenizer.ggml.padding_token_id", "pad_token_id"}};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        if (id_in(file, others[i][0]) >= 0)
            gr_setting_put(generation, others[i][1], json_integer(id_in(file, others[i][0])),
                           error);
}

static void read_suppressed(json_t *generation, const gr_file *file, gr_error *error) {
    const gr_metadata *ids = gr_file_metadata(file, "tokenizer.ggml.suppress_tokens");
    json_t *list = json_array();
    int64_t id;
    for (int64_t i = 0; i < GR_MOST_JSON_VALUES && gr_metadata_integer(ids, i, &id); i++)
        if (json_array_append_new(list, json_integer(id)) != 0)
            gr_no_memory(error);
    if (json_array_size(list) > 0)
        gr_setting_put(generation, "suppress_tokens", json_incref(list), error);
    json_decref(list);
}

static void read_whole(json_t *generation, const char *text, gr_error *error) {
    bool fits = !gr_json_is_larger(text, strlen(text), GR_MOST_JSON_VALUES);
    json_t *whole = fits ? json_loads(text, 0, NULL) : NULL;
    if (json_object_update(generation, whole) != 0)
        gr_fail(error, GR_FORMAT, WHOLE_KEY " is no JSON object");
    json_decref(whole);
}

// A sampler that transformers has no name for keeps its key, by which generation refuses it.
static void read_sampler(json_t *generation, const gr_file *file, const char *key, bool is_only,
                         gr_error *error) {
    const struct pair *pair = pairs;
    while (pair < pairs + PAIRS && strcmp(pair->key, key) != 0)
        pair++;
    json_t *value = gr_json_of_metadata(gr_file_metadata(file, key));
    if (pair < pairs + PAIRS) {
        gr_setting_put(generation, pair->name, value, error);
        if (pair->samples && is_only)
            gr_setting_put(generation, "do_sample", json_true(), error);
    } else if ((json_is_number(value) && json_number_value(value) == 0) ||
               // These only tune a sampler that another key switches on.
               gr_is_listed(key + strlen(SAMPLING), " mirostat_tau mirostat_eta xtc_threshold")) {
        json_decref(value);
    } else {
        gr_setting_put(generation, gr_printable_name(key).text, value, error);
    }
}

json_t *gr_generation_of_gguf(const gr_file *file, const gr_tokenizer *tokenizer, gr_error *error) {
    json_t *generation = json_object();
    if (!generation)
        gr_no_memory(error);
    read_tokens(generation, file, tokenizer, error);
    read_suppressed(generation, file, error);
    const char *whole = gr_metadata_string(gr_file_metadata(file, WHOLE_KEY), 0, NULL);
    if (whole)
        read_whole(generation, whole, error);
    for (int64_t i = 0; i < gr_file_key_count(file); i++)
        if (strncmp(gr_file_key(file, i), SAMPLING, strlen(SAMPLING)) == 0)
            read_sampler(generation, file, gr_file_key(file, i), !whole, error);
    return generation;
}

// ---- Writing

// The tokenizer writes the first of the keys.
static void write_ends(const json_t *ends, const gr_tokenizer *tokenizer, gr_gguf_writer *writer) {
    int written = 1;
    for (size_t i = 0; i < gr_count_items(ends) && written < END_KEYS; i++) {
        const json_t *end = gr_item_of(ends, i);
        json_int_t id = json_is_integer(end) ? json_integer_value(end) : -1;
        if (id >= 0 && id < gr_tokenizer_size(tokenizer) &&
            id != gr_tokenizer_special_id(tokenizer, "eos_token"))
            gr_gguf_add_u32(writer, end_keys[written++], id);
    }
}

void gr_write_gguf_generation(const json_t *generation, const gr_tokenizer *tokenizer,
                              gr_gguf_writer *writer) {
    write_ends(gr_setting_of(generation, "eos_token_id"), tokenizer, writer);
    for (const struct pair *pair = pairs; pair < pairs + PAIRS; pair++) {
        const json_t *value = gr_setting_of(generation, pair->name);
        double number = json_number_value(value);
        if (!json_is_number(value) || number < 0 || number > INT32_MAX)
            continue;
        if (pair->is_whole)
            gr_gguf_add_number(writer, pair->key, "i32", &(int32_t){(int32_t)number});
        else
            gr_gguf_add_f32(writer, pair->key, number);
    }
    char *whole = gr_json_text(generation, 15);
    if (whole)
        gr_gguf_add_string(writer, WHOLE_KEY, whole);
    else
        gr_out_of_memory(writer->context);
    gr_free(whole);
}
