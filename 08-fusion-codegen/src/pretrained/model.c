// What both kinds of model file share.
#include "pretrained/model.h"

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
                     gr_tensor *(*choose)(const gr_module *module, size_t number),
                     const char *fingerprint) {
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
    const gr_named_text metadata[] = {{"format", "pt"}, {GR_FINGERPRINT_KEY, fingerprint}};
    gr_save_safetensors(module->context, path, tensors, count, metadata, fingerprint ? 2 : 1);
    gr_free(tensors);
    gr_free(names);
    return gr_ok(module->context);
}

float *gr_read_floats(gr_tensor *tensor) {
    if (!tensor)
        return NULL;
    float *values = gr_alloc((size_t)gr_count(tensor), sizeof *values);
    if (!values)
        return gr_out_of_memory(tensor->context);
    if (gr_read(tensor, values, (size_t)gr_count(tensor) * sizeof *values) == GR_OK)
        return values;
    gr_free(values);
    return NULL;
}
