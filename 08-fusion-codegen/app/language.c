// The text is read first, so that a wrong name fails before the model has been loaded.
#include "app/language.h"

#include "base/alloc.h"
#include "base/text_file.h"

bool open_language_model(session *s, gr_gpt2 *model, gr_ids *ids) {
    size_t length;
    char *text =
        s->chosen.text ? gr_read_text(s->chosen.text, s->chosen.encoding, &length, s->error) : NULL;
    bool ok = gr_ok(s->context) && gr_gpt2_open(model, s->context, s->chosen.model) &&
              (!s->chosen.adapter || gr_gpt2_load_adapter(model, s->chosen.adapter)) &&
              (!text || gr_encode(&model->tokenizer, text, ids, s->error));
    gr_free(text);
    return ok;
}

gr_tensor *tokens_of(session *s, const int32_t *ids, int64_t rows, int64_t columns) {
    return gr_from(s->context, GR_I32, GR_SHAPE(rows, columns), ids);
}
