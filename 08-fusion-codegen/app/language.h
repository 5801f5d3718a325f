// What the commands for language models share.
#pragma once

#include "app/session.h"
#include "pretrained/tokenizer/tokenizer.h"

#include <gradus/language_model.h>

// Opens --model with any --adapter, and makes `ids` of --text if that was given. NULL after a
// failure. The context owns the model; free the ids in any case.
gr_language_model *open_language_model(session *s, gr_id_list *ids);

gr_tensor *tokens_of(session *s, const int32_t *ids, int64_t rows, int64_t columns);

// Fails if --context asks for a `length` that the model does not allow.
bool fits_context(session *s, const gr_language_model *model, int64_t length);
