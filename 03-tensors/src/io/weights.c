// Saving and loading a module's parameters by name.
#include "io/weights.h"

#include "base/alloc.h"
#include "io/stream.h"

#include <gradus/checkpoint.h>

#include <string.h>

void gr_save_weights(const gr_module *module, const char *path, const gr_named_tensor *state,
                     size_t state_count, const gr_named_text *metadata, size_t metadata_count) {
    gr_named_tensor *all = gr_alloc(module->count + state_count, sizeof *all);
    if (!all) {
        gr_out_of_memory(module->context);
        return;
    }
    for (size_t i = 0; i < module->count; i++)
        all[i] = (gr_named_tensor){module->parameters[i].name, module->parameters[i].tensor};
    for (size_t i = 0; i < state_count; i++)
        all[module->count + i] = state[i];
    gr_save_safetensors(module->context, path, all, module->count + state_count, metadata,
                        metadata_count);
    gr_free(all);
}

gr_status gr_module_save(gr_module *module, const char *path) {
    gr_call call = GR_CALL_ON(gr_module_context(module));
    if (!gr_enter(&call))
        return gr_call_status(&call);
    gr_save_weights(module, path, NULL, 0, NULL, 0);
    return gr_leave_status(&call);
}

bool gr_check_stored(gr_context *context, const gr_file *file, const char *path, const char *name,
                     gr_dtype dtype, gr_shape shape) {
    gr_error *error = &context->error;
    int64_t index = gr_file_find(file, name);
    if (index < 0)
        return gr_fail(error, GR_FORMAT, "%s: there is no tensor \"%s\"", path, name);

    gr_shape stored = gr_file_shape(file, index);
    if (!gr_same_shape(&stored, &shape))
        return gr_fail(error, GR_FORMAT, "%s: tensor \"%s\" has shape %s, but the model needs %s",
                       path, name, gr_describe_shape(stored).text, gr_describe_shape(shape).text);
    gr_dtype loaded;
    if (!gr_file_dtype(file, index, &loaded) ||
        (loaded != dtype && !(gr_is_real(loaded) && gr_is_real(dtype))))
        return gr_fail(error, GR_FORMAT, "%s: tensor \"%s\" is %s, but the model needs %s", path,
                       name, gr_file_stored_type(file, index), gr_element_name(dtype));
    return true;
}

// Such as a quantized weight, beside the adapters that are trained on it.
static bool check_read_only(gr_file *file, const gr_parameter *parameter) {
    const gr_entry *entry = &file->entries[gr_file_find(file, parameter->name)];
    return !parameter->tensor->storage->read_only ||
           gr_stream_matches(file, entry, parameter->tensor) ||
           gr_fail(file->error, GR_FORMAT,
                   "%s: tensor \"%s\" differs from the model's, which is read-only", file->path,
                   parameter->name);
}

bool gr_check_weights(const gr_module *module, gr_file *file, const char *path) {
    for (size_t i = 0; i < module->count; i++) {
        const gr_parameter *parameter = &module->parameters[i];
        if (!gr_check_stored(module->context, file, path, parameter->name, module->dtype,
                             parameter->tensor->view.shape) ||
            !check_read_only(file, parameter))
            return false;
    }
    // Passing over these would load the first layers of a deeper model without a word.
    for (int64_t i = 0; i < gr_file_count(file); i++) {
        const char *name = gr_file_name(file, i);
        if (strncmp(name, GR_STATE_PREFIX, strlen(GR_STATE_PREFIX)) != 0 &&
            !gr_module_look_up(module, name))
            return gr_fail(&module->context->error, GR_FORMAT,
                           "%s: the model has no parameter for tensor \"%s\"", path, name);
    }
    return true;
}

void gr_load_weights(const gr_module *module, gr_file *file) {
    for (size_t i = 0; i < module->count; i++)
        if (!module->parameters[i].tensor->storage->read_only)
            gr_file_load_into(file, module->parameters[i].name, module->parameters[i].tensor);
}

gr_status gr_module_load(gr_module *module, const char *path) {
    gr_call call = GR_CALL_ON(gr_module_context(module));
    if (!gr_enter(&call))
        return gr_call_status(&call);
    gr_file *file = gr_file_open(call.context, path);
    if (file && gr_check_weights(module, file, path))
        gr_load_weights(module, file);
    gr_file_close(file);
    return gr_leave_status(&call);
}
