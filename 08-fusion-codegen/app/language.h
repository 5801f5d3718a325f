// What the three commands for GPT-2 share.
#pragma once

#include "app/session.h"
#include "pretrained/model.h"

// Opens --model with any --adapter, and makes ids of --text if that was given. Close the model and
// free the ids even if this fails.
bool open_language_model(session *s, gr_gpt2 *model, gr_ids *ids);

gr_tensor *tokens_of(session *s, const int32_t *ids, int64_t rows, int64_t columns);
