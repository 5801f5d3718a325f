// The text is read first, so that a wrong name fails before the model has been loaded.
#include "app/language.h"

#include "base/alloc.h"
#include "base/text_file.h"
#include "pretrained/model.h"

#include <inttypes.h>

gr_language_model *open_language_model(session *s, gr_id_list *ids) {
    size_t count;
    char *text =
        s->chosen.text ? gr_read_text(s->chosen.text, s->chosen.encoding, &count, s->error) : NULL;
    gr_language_model *model = gr_language_model_open(s->context, s->chosen.model);
    if (s->chosen.adapter)
        gr_language_model_load_adapter(model, s->chosen.adapter);
    const int32_t *found =
        text ? gr_tokenizer_encode(gr_language_model_tokenizer(model), text, true, &count) : NULL;
    if (found && !gr_id_list_append(ids, found, count))
        gr_no_memory(s->error);
    gr_free(text);
    return gr_ok(s->context) ? model : NULL;
}

gr_tensor *tokens_of(session *s, const int32_t *ids, int64_t rows, int64_t columns) {
    return gr_from(s->context, GR_I32, GR_SHAPE(rows, columns), ids);
}

bool fits_context(session *s, const gr_language_model *model, int64_t length) {
    int64_t most = model->config->context;
    return length <= most ||
           gr_fail(s->error, GR_INVALID,
                   "the model's context is %" PRId64 " tokens; lower --context to that", most);
}
