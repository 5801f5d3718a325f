// Opening a model with the reader that its path calls for, and closing it.
#include "pretrained/model.h"

#include "base/alloc.h"

static void destroy_model(gr_owned *owned) {
    gr_language_model *model = (gr_language_model *)owned;
    gr_disown_all(&model->parts);
    gr_module_destroy(model->module);
    gr_tokenizer_close(model->tokenizer);
    json_decref(model->settings);
    json_decref(model->generation);
    json_decref(model->histories);
    gr_free(model->path);
    gr_free(model);
}

static gr_language_model *read_model(gr_context *context, const char *path, bool trainable) {
    if (!path)
        return gr_refuse(context, "the path is NULL");
    if (!gr_exists(path)) {
        gr_fail(&context->error, GR_IO,
                "there is no folder or file %s; `gradus generate --help` says how to download a "
                "model",
                path);
        return NULL;
    }
    gr_language_model *model = gr_alloc(1, sizeof *model);
    if (!model)
        return gr_out_of_memory(context);
    *model = (gr_language_model){.context = context,
                                 .path = gr_copy_string(path),
                                 .is_gguf = !gr_is_folder(path),
                                 .is_trainable = trainable};
    if (!model->path)
        gr_out_of_memory(context);
    else if (model->is_gguf)
        gr_read_model_gguf(model);
    else
        gr_read_model_folder(model);
    // Only now, so that the context ends the model before the module and the tokenizer in it.
    gr_own(&context->modules, &model->owned, destroy_model);
    return model;
}

static gr_language_model *open_model(gr_call call, const char *path, bool trainable) {
    if (!gr_enter(&call))
        return NULL;
    gr_language_model *model = read_model(call.context, path, trainable);
    if (gr_leave_status(&call) == GR_OK)
        return model;
    gr_language_model_close(model);
    return NULL;
}

gr_language_model *gr_language_model_open(gr_context *context, const char *path) {
    return open_model(GR_CALL_ON(context), path, false);
}

gr_language_model *gr_language_model_open_trainable(gr_context *context, const char *path) {
    return open_model(GR_CALL_ON(context), path, true);
}

void gr_language_model_close(gr_language_model *model) {
    if (model)
        gr_destroy_in(model->context, &model->owned);
}

gr_module *gr_language_model_module(const gr_language_model *model) {
    return model ? model->module : NULL;
}

gr_gpt *gr_language_model_gpt(const gr_language_model *model) {
    return model ? model->gpt : NULL;
}

const gr_gpt_config *gr_language_model_config(const gr_language_model *model) {
    return model ? model->config : NULL;
}

gr_tokenizer *gr_language_model_tokenizer(const gr_language_model *model) {
    return model ? model->tokenizer : NULL;
}
