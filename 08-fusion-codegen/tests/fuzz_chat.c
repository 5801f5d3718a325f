// A chat's message. Whatever it spells, the prompt has the template's special tokens and no others,
// and decodes to the message as it was.
#include "base/alloc.h"
#include "fuzz/fuzz.h"
#include "pretrained/generation/chat_prompt.h"

#include <string.h>

enum { FIRST_SPECIAL = 277 };

bool gr_fuzz_one(const char *input, size_t size) {
    static gr_tokenizer *tokenizer; // kept to the end
    if (!tokenizer)
        tokenizer = gr_tokenizer_open(gr_open("ref"), MODEL);
    GR_HOLDS(tokenizer);
    size = strnlen(input, size);
    gr_error error = {0};
    json_t *message = gr_chat_message(tokenizer, "user", input, &error);
    if (!message)
        return gr_fuzz_refused(&error, "UTF-8");

    json_t *messages = json_pack("[o]", message);
    gr_id_list ids = {0};
    GR_HOLDS(gr_chat_prompt(tokenizer, messages, &ids, &error));
    int specials = 0;
    for (size_t i = 0; i < ids.count; i++)
        specials += ids.items[i] >= FIRST_SPECIAL;
    GR_HOLDS(specials == 3);
    const char *text = gr_tokenizer_decode(tokenizer, ids.items, ids.count, true, NULL);
    text += strlen("user\n");
    GR_HOLDS(strncmp(text, input, size) == 0 && strcmp(text + size, "\nassistant\n") == 0);
    gr_free(ids.items);
    json_decref(messages);
    return true;
}
