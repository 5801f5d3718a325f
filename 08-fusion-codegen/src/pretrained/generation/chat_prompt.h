// From a conversation to the ids of its prompt.
#pragma once

#include "pretrained/tokenizer/tokenizer.h"

// A message, {"role": ..., "content": ...}, whose texts can no longer become control tokens. NULL
// after a failure.
json_t *gr_chat_message(const gr_tokenizer *tokenizer, const char *role, const char *content,
                        gr_error *error);

// Sets `ids` to a list of those as the model's template lays it out, up to the start of a reply.
bool gr_chat_prompt(gr_tokenizer *tokenizer, json_t *messages, gr_id_list *ids, gr_error *error);
