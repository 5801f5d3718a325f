// A GGUF file's keys for its architecture, translated into a config.json. The one reader then
// serves both kinds of file, and a folder that is made from a GGUF file has its settings at hand.
#include "pretrained/config.h"

#include "base/text.h"
#include "io/directory.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static const struct size {
    const char *key, *gpt2_name, *llama_name; // no name: the family has no such setting
    bool is_needed;
} sizes[] = {
    {"vocab_size", "vocab_size", "vocab_size", false},
    {"context_length", "n_positions", "max_position_embeddings", true},
    {"embedding_length", "n_embd", "hidden_size", true},
    {"feed_forward_length", "n_inner", "intermediate_size", false},
    {"block_count", "n_layer", "num_hidden_layers", true},
    {"attention.head_count", "n_head", "num_attention_heads", true},
    {"attention.head_count_kv", NULL, "num_key_value_heads", false},
    {"attention.key_length", NULL, "head_dim", false},
};

typedef struct translation {
    const gr_family *family;
    json_t *keys;     // those that have not been read yet, without the architecture's name
    json_t *settings; // the result
    gr_error *error;
} translation;

// The f32 nearest to 1e-5 is 9.99999975e-6, and seven digits give back the number that was meant.
static json_t *json_of_real(double real, bool is_f32) {
    double meant;
    if (is_f32 && gr_parse_decimal(gr_decimal_of(real, 7).text, &meant) && (float)meant == real)
        real = meant;
    return isfinite(real) ? json_real(real) : json_string("not finite");
}

json_t *gr_json_of_metadata(const gr_metadata *value) {
    const char *type = gr_metadata_type(value), *text = gr_metadata_string(value, 0, NULL);
    int64_t integer;
    double real = NAN;
    if (gr_metadata_is_array(value))
        return json_string("a list");
    if (text)
        return json_string(text[gr_valid_length(text)] ? "not UTF-8" : text);
    if (*type != 'f' && gr_metadata_integer(value, 0, &integer))
        return strcmp(type, "bool") == 0 ? json_boolean(integer) : json_integer(integer);
    gr_metadata_real(value, 0, &real);
    return json_of_real(real, strcmp(type, "f32") == 0);
}

static void gather_keys(translation *self, const gr_file *file) {
    size_t length = strlen(self->family->name);
    for (int64_t i = 0; i < gr_file_key_count(file); i++) {
        const char *key = gr_file_key(file, i);
        if (strncmp(key, self->family->name, length) == 0 && key[length] == '.')
            gr_setting_put(self->keys, gr_printable_name(key + length + 1).text,
                           gr_json_of_metadata(gr_file_metadata(file, key)), self->error);
    }
}

static void set(translation *self, const char *name, json_t *value) {
    gr_setting_put(self->settings, name, value, self->error);
}

static double take_number(translation *self, const char *key, double usual) {
    double number = gr_setting_positive(self->keys, key, usual, self->error);
    json_object_del(self->keys, key);
    return number;
}

static void take_choice(translation *self, const char *key, const char *allowed) {
    gr_check_choice(self->keys, key, allowed, self->error);
    json_object_del(self->keys, key);
}

static void take_only(translation *self, const char *key, int64_t allowed) {
    char text[32];
    snprintf(text, sizeof text, "|%" PRId64 "|", allowed);
    take_choice(self, key, text);
}

static void take_sizes(translation *self) {
    for (const struct size *size = sizes; size < sizes + sizeof sizes / sizeof *sizes; size++) {
        const char *name = self->family == &gr_gpt2_family ? size->gpt2_name : size->llama_name;
        int64_t value = gr_setting_size(self->keys, size->key, 0, self->error);
        if (value == 0 && size->is_needed)
            gr_fail(self->error, GR_FORMAT, "%s is missing", size->key);
        if (value > 0 && name) {
            set(self, name, json_integer(value));
            json_object_del(self->keys, size->key);
        }
    }
}

// 1 after a failure.
static int64_t size_in(const translation *self, const char *name) {
    return gr_setting_size(self->settings, name, 1, self->error);
}

// llama.cpp scales by a factor, under either of two names, unless the type is "none" or it is 0.
static void take_rope(translation *self, int64_t head_size) {
    set(self, "rope_theta", json_real(take_number(self, "rope.freq_base", 10000)));
    take_only(self, "rope.dimension_count", head_size);
    const char *type = json_string_value(json_object_get(self->keys, "rope.scaling.type"));
    bool scales = !type || strcmp(type, "none") != 0;
    take_choice(self, "rope.scaling.type", "|\"linear\"|\"none\"|");
    take_choice(self, "rope.scaling.attn_factor", "|1.0|");
    double factor = 1;
    const char *const names[] = {"rope.scale_linear", "rope.scaling.factor"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (json_number_value(json_object_get(self->keys, names[i])) != 0)
            factor = take_number(self, names[i], 1);
    if (scales && factor != 1)
        set(self, "rope_scaling", json_pack("{ss sf}", "rope_type", "linear", "factor", factor));
}

static void take_gpt2(translation *self) {
    int64_t heads = size_in(self, "n_head"), head_size = size_in(self, "n_embd") / heads;
    take_only(self, "attention.head_count_kv", heads);
    take_only(self, "attention.key_length", head_size);
    take_only(self, "attention.value_length", head_size);
    set(self, "n_ctx",
        json_integer(size_in(self, "n_positions"))); // llama.cpp's converter reads it
    set(self, "layer_norm_epsilon",
        json_real(take_number(self, "attention.layer_norm_epsilon", 1e-5)));
}

static void take_llama_like(translation *self, const gr_file *file) {
    int64_t heads = size_in(self, "num_attention_heads");
    if (!gr_setting_of(self->settings, "num_key_value_heads"))
        set(self, "num_key_value_heads", json_integer(heads));
    if (!gr_setting_of(self->settings, "head_dim"))
        set(self, "head_dim", json_integer(size_in(self, "hidden_size") / heads));
    int64_t head_size = json_integer_value(gr_setting_of(self->settings, "head_dim"));
    take_only(self, "attention.value_length", head_size);
    take_rope(self, head_size);

    const char *epsilon = "attention.layer_norm_rms_epsilon";
    if (!gr_setting_of(self->keys, epsilon))
        gr_fail(self->error, GR_FORMAT, "%s is missing", epsilon);
    set(self, "rms_norm_eps", json_real(take_number(self, epsilon, 1)));
    // No key says that there are biases.
    if (self->family != &gr_qwen2_family)
        set(self, "attention_bias", json_boolean(gr_file_find(file, "blk.0.attn_q.bias") >= 0));
    if (self->family == &gr_llama_family)
        set(self, "mlp_bias", json_boolean(gr_file_find(file, "blk.0.ffn_up.bias") >= 0));
}

static void translate(translation *self, const gr_file *file) {
    set(self, "architectures", json_pack("[s]", self->family->class_name));
    set(self, "model_type", json_string(self->family->name));
    set(self, "tie_word_embeddings", json_true()); // unless a stored head differs from the table
    gather_keys(self, file);
    take_sizes(self);
    if (self->family == &gr_gpt2_family)
        take_gpt2(self);
    else
        take_llama_like(self, file);
    take_choice(self, "attention.causal", "|true|");
    gr_check_others_off(self->keys,
                        " tensor_data_layout rope.scaling.finetuned"
                        " rope.scaling.original_context_length",
                        self->error);
}

// An adapter, or weights that were rotated before they were quantized, have a model's keys too.
static bool check_kind(const gr_file *file, gr_error *error) {
    const char *type = gr_metadata_string(gr_file_metadata(file, "general.type"), 0, NULL);
    if (type && strcmp(type, "model") != 0)
        return gr_fail(error, GR_UNSUPPORTED, "general.type is %s, and not model",
                       gr_printable_name(type).text);
    return !gr_file_metadata(file, "prism.hadamard.version") ||
           gr_fail(error, GR_UNSUPPORTED, "prism.hadamard.version is set, which is not supported");
}

json_t *gr_settings_of_gguf(const gr_file *file, gr_error *error) {
    const char *key = "general.architecture";
    const char *name = gr_metadata_string(gr_file_metadata(file, key), 0, NULL);
    const gr_family *family = check_kind(file, error) ? gr_family_named(name, key, error) : NULL;
    if (!family)
        return NULL;
    translation self = {family, json_object(), json_object(), error};
    translate(&self, file);
    json_decref(self.keys);
    if (error->status == GR_OK)
        return self.settings;
    gr_error_prefix(error, "among its keys %s.*", family->name);
    json_decref(self.settings);
    return NULL;
}
