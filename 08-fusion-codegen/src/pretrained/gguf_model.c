// A model as llama.cpp stores it: a GGUF file with the settings, the tokenizer and the weights.
#include "pretrained/config.h"
#include "pretrained/tokenizer/tokenizer.h"
#include "pretrained/weights.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static bool blame_file(const gr_language_model *model) {
    return gr_error_prefix(&model->context->error, "%s", model->path);
}

static int64_t number_in(const gr_file *file, const char *key) {
    int64_t number = 0;
    gr_metadata_integer(gr_file_metadata(file, key), 0, &number);
    return number;
}

// A large model is split into NAME-00001-of-00003.gguf and so on. The first part has the metadata.
static bool open_other_parts(gr_shards *shards) {
    const char *path = shards->model->path;
    gr_error *error = &shards->model->context->error;
    int64_t count = number_in(shards->files[0], "split.count");
    if (count <= 1)
        return true;
    char ending[64];
    int length = snprintf(ending, sizeof ending, "-00001-of-%05" PRId64 ".gguf", count);
    int stem = (int)strlen(path) - length;
    if (number_in(shards->files[0], "split.no") != 0 || stem < 0 ||
        strcmp(path + stem, ending) != 0)
        return gr_fail(error, GR_FORMAT,
                       "%s: by its split.count it is one of %" PRId64
                       " parts; give the first, under a name that ends in %s",
                       path, count, ending);
    for (int number = 1; number < count; number++) {
        gr_path part;
        snprintf(part.text, sizeof part.text, "%.*s-%05d-of-%05" PRId64 ".gguf", stem, path,
                 number + 1, count);
        const gr_file *file = gr_add_shard(shards, part.text);
        if (!file || number_in(file, "split.no") != number)
            return gr_fail(error, GR_FORMAT, "%s: its split.no is not that of its name", part.text);
    }
    return true;
}

static bool read_config(gr_shards *shards, gr_gpt_config *config) {
    gr_language_model *model = shards->model;
    gr_error *error = &model->context->error;
    model->settings = gr_settings_of_gguf(shards->files[0], error);
    if (!model->settings)
        return blame_file(model);
    // The key for the vocabulary's size is optional.
    const gr_file *file = gr_take_tensor(shards, "token_embd.weight");
    int64_t rows = gr_file_shape(file, gr_file_find(file, "token_embd.weight")).sizes[0];
    if (file && !gr_setting_of(model->settings, "vocab_size"))
        gr_setting_put(model->settings, "vocab_size", json_integer(rows), error);
    model->family = gr_read_config(model->settings, config, error);
    // Rows that are mapped stay in their pairs. A copy for training gets transformers' order.
    config->rope.interleaved = model->family == &gr_llama_family && !model->is_trainable;
    return model->family || blame_file(model);
}

static bool read_divisors(gr_shards *shards, gr_gpt_config *config, float *divisors) {
    gr_language_model *model = shards->model;
    const char *name = "rope_freqs.weight";
    gr_file *file = model->family == &gr_llama_family ? gr_take_tensor(shards, name) : NULL;
    if (!file)
        return true;
    int64_t pairs = config->head_size / 2;
    gr_tensor *stored = gr_zeros(model->context, GR_F32, GR_SHAPE(pairs));
    gr_file_load_into(file, name, stored);
    if (gr_read(stored, divisors, (size_t)pairs * sizeof *divisors) != GR_OK)
        return false;
    for (int64_t i = 0; i < pairs; i++)
        if (!(divisors[i] > 0 && isfinite(divisors[i])))
            return gr_fail(&model->context->error, GR_FORMAT, "%s: its %s must all be above 0",
                           model->path, name);
    config->rope.divisors = divisors;
    return true;
}

static bool read_tokenizer(gr_language_model *model, const gr_file *file, int64_t vocabulary) {
    model->tokenizer = gr_tokenizer_read_gguf(file);
    model->generation_source = model->path;
    if (model->tokenizer && gr_tokenizer_fit(model->tokenizer, vocabulary))
        model->generation = gr_generation_of_gguf(file, model->tokenizer, &model->context->error);
    return gr_ok(model->context) || blame_file(model);
}

bool gr_read_model_gguf(gr_language_model *model) {
    gr_gpt_config config = {0};
    float divisors[GR_LARGEST_HEAD / 2];
    gr_shards shards = {.model = model};
    const gr_file *file = gr_add_shard(&shards, model->path);
    if (file && strcmp(gr_file_format(file), "gguf") != 0)
        gr_fail(&model->context->error, GR_FORMAT,
                "%s: it is no GGUF file; for a Hugging Face model, name its folder", model->path);
    bool ok = gr_ok(model->context) && open_other_parts(&shards) && read_config(&shards, &config) &&
              read_divisors(&shards, &config, divisors) && gr_check_shards(&shards, &config) &&
              read_tokenizer(model, file, config.vocabulary) && gr_load_shards(&shards, &config);
    gr_close_shards(&shards);
    return ok;
}
