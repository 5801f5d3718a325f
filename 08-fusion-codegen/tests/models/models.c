// Scoring a model through the library, and making variants of the samples.
#include "models.h"

#include <gradus/generate.h>
#include <gradus/ops.h>
#include <gradus/tokenizer.h>

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

static json_t *kept(json_t *value) {
    static json_t *all; // to the end
    all = all ? all : json_array();
    assert_int_equal(json_array_append_new(all, value), 0);
    return value;
}

const json_t *known(const char *family, const char *key) {
    static json_t *all;
    all = all ? all : kept(json_load_file("samples/models.json", 0, NULL));
    const json_t *value = json_object_get(json_object_get(all, family), key);
    assert_non_null(value);
    return value;
}

json_t *scores_of_model(gr_language_model *model) {
    size_t count = 0;
    const int32_t *ids = gr_tokenizer_encode(gr_language_model_tokenizer(model),
                                             read_file("samples/text.txt", NULL), true, &count);
    float logprobs[128];
    assert_true(count <= GR_COUNT(logprobs));
    json_t *scores = kept(json_array());
    if (ids && gr_score(model, ids, count, 0, logprobs, NULL, NULL) == GR_OK)
        for (size_t i = 0; i + 1 < count; i++)
            json_array_append_new(scores, json_real(logprobs[i]));
    return scores;
}

static gr_language_model *open_with(gr_context *context, const char *path, const char *adapter) {
    gr_language_model *model = gr_language_model_open(context, path);
    if (adapter)
        gr_language_model_load_adapter(model, adapter);
    return model;
}

json_t *scores_of(const char *path, const char *adapter) {
    gr_context *context = gr_open("cpu");
    json_t *scores = scores_of_model(open_with(context, path, adapter));
    assert_string_equal(gr_error_message(context), "");
    gr_close(context);
    return scores;
}

double sum_of(const json_t *numbers) {
    double sum = 0;
    for (size_t i = 0; i < json_array_size(numbers); i++)
        sum += json_number_value(json_array_get(numbers, i));
    return sum;
}

const char *refusal_of(const char *path, const char *adapter) {
    static char message[512];
    gr_context *context = gr_open("ref");
    open_with(context, path, adapter);
    snprintf(message, sizeof message, "%s", gr_error_message(context));
    gr_close(context);
    return message;
}

json_t *parse(const char *text) {
    char quoted[1024];
    snprintf(quoted, sizeof quoted, "%s", text);
    for (char *mark = quoted; (mark = strchr(mark, '\''));)
        *mark = '"';
    return kept(json_loads(quoted, JSON_DECODE_ANY, NULL));
}

void change_json(const char *folder, const char *file, const char *patch) {
    char text[256];
    snprintf(text, sizeof text, "rm -rf changed && cp -r %s changed", folder);
    assert_shell(text);
    snprintf(text, sizeof text, "changed/%s", file);
    json_t *settings = kept(json_load_file(text, 0, NULL));
    assert_int_equal(json_object_update(settings, parse(patch)), 0);
    assert_int_equal(json_dump_file(settings, text, 0), 0);
}

void change_tensors(const char *from, const char *to, const char *dropped, const char *added,
                    const char *source, double factor) {
    gr_context *context = gr_open("ref");
    gr_file *file = gr_file_open(context, from);
    gr_named_tensor tensors[64];
    size_t count = 0;
    for (int64_t i = 0; i < gr_file_count(file); i++) {
        const char *name = gr_file_name(file, i);
        if (!dropped || strcmp(name, dropped) != 0)
            tensors[count++] = (gr_named_tensor){name, gr_file_load(file, name)};
    }
    if (added)
        tensors[count++] = (gr_named_tensor){added, gr_scale(gr_file_load(file, source), factor)};
    gr_save_safetensors(context, to, tensors, count, NULL, 0);
    assert_string_equal(gr_error_message(context), "");
    gr_close(context);
}

gr_gguf_writer copy_gguf(const char *path, const char *dropped) {
    gr_gguf_writer writer = {.context = gr_open("ref")};
    gr_file *file = gr_file_open(writer.context, path);
    for (int64_t i = 0; i < gr_file_key_count(file); i++) {
        const char *key = gr_file_key(file, i);
        if (fnmatch(dropped, key, 0) != 0)
            gr_gguf_add_value(&writer, key, gr_file_metadata(file, key));
    }
    for (int64_t i = 0; i < gr_file_count(file); i++) {
        const char *name = gr_file_name(file, i);
        if (fnmatch(dropped, name, 0) != 0)
            gr_gguf_add_tensor(&writer, name, gr_file_map(file, name),
                               gr_file_stored_type(file, i));
    }
    return writer;
}

void finish_gguf(gr_gguf_writer *writer, const char *path) {
    gr_context *context = writer->context;
    gr_gguf_save(writer, path);
    assert_string_equal(gr_error_message(context), "");
    gr_close(context);
}
