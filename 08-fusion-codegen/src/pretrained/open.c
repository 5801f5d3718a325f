// Opens a model with the reader that its path calls for.
#include "pretrained/model.h"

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
