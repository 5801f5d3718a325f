// What both kinds of model file share.
#include "gpt2/model.h"

#include "base/alloc.h"
#include "io/directory.h"
#include "nn/layers.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_LAYERS = 1000 };

double gr_count_stored(const gr_file *file) {
    double count = 0;
    for (int64_t i = 0; i < gr_file_count(file); i++) {
        gr_shape shape = gr_file_shape(file, i);
        count += (double)gr_shape_count(&shape);
    }
    // The size of a type that is only listed has not been checked. None takes less than a bit.
    return file ? fmin(count, 8 * (double)file->size) : 0;
}

// The sizes come from a file, and must not make us ask for more memory than its weights could fill.
bool gr_gpt2_build(gr_gpt2 *model, double stored) {
    if (model->layers > MOST_LAYERS)
        return gr_fail(&model->module->context->error, GR_UNSUPPORTED,
                       "it has more layers than the limit of %d", MOST_LAYERS);
    double width = (double)model->width;
    double needed = width * ((double)model->vocabulary + (double)model->context +
                             12 * width * (double)model->layers);
    if (needed > stored || model->width < 1 || model->heads > model->width)
        return gr_fail(&model->module->context->error, GR_FORMAT,
                       "its weights do not fit its settings: %" PRId64 " layers of width %" PRId64
                       " with %" PRId64 " heads, %" PRId64 " tokens and %" PRId64 " positions",
                       model->layers, model->width, model->heads, model->vocabulary,
                       model->context);
    model->gpt = gr_gpt_create_blank(model->module, model->vocabulary, model->context, model->width,
                                     (int)model->heads, (int)model->layers);
    return model->gpt != NULL;
}

bool gr_save_renamed(const gr_module *module, const char *path, const char *prefix,
                     gr_tensor *(*choose)(const gr_module *module, size_t number)) {
    gr_named_tensor *tensors = gr_alloc(module->count, sizeof *tensors);
    gr_name *names = gr_alloc(module->count, sizeof *names);
    size_t count = 0;
    if (!tensors || !names)
        gr_out_of_memory(module->context);
    for (size_t i = 0; tensors && names && i < module->count; i++) {
        snprintf(names[i].text, sizeof *names, "%s%s", prefix, module->parameters[i].name);
        tensors[count] = (gr_named_tensor){names[i].text, choose(module, i)};
        count += tensors[count].tensor != NULL;
    }
    gr_save_safetensors(module->context, path, tensors, count, &(gr_named_text){"format", "pt"}, 1);
    gr_free(tensors);
    gr_free(names);
    return gr_ok(module->context);
}

bool gr_gpt2_open(gr_gpt2 *model, gr_context *context, const char *path) {
    if (!gr_exists(path))
        return gr_fail(
            &context->error, GR_IO,
            "there is no folder or file %s; `gradus generate --help` says how to download a model",
            path);
    model->module = gr_module_create(context, GR_F32);
    if (!model->module ||
        !(gr_is_folder(path) ? gr_gpt2_from_folder : gr_gpt2_from_gguf)(model, path))
        return false;
    json_t *end = json_object_get(model->tokenizer.specials, GR_END_OF_TEXT);
    model->end_of_text = end ? (int32_t)json_integer_value(end) : -1;
    return gr_ok(context);
}

void gr_gpt2_close(gr_gpt2 *model) {
    gr_module_destroy(model->module);
    gr_tokenizer_free(&model->tokenizer);
}
