// A template writes control tokens, such as <|im_end|>, as text between the messages. The tokenizer
// could not tell those from the same letters inside a message, which would then forge a turn. So in
// a message each such spelling gets a mark after its first character. The mark passes through the
// template, keeps the tokenizer from finding the token, and is then dropped.
#include "pretrained/generation/chat_prompt.h"

#include "base/text.h"
#include "pretrained/jinja/jinja.h"

#include <string.h>

// U+FDD0, which Unicode keeps for a program's own use. One that a message holds is doubled.
#define MARK "\xEF\xB7\x90"
enum { MARK_SIZE = sizeof MARK - 1 };

static bool starts_with(const char *text, const char *start) {
    return *text == *start && strncmp(text, start, strlen(start)) == 0;
}

// Special tokens are control tokens. So are the other added tokens that the template spells, such
// as Qwen3's <think>, but the template looks for those in the model's own replies.
static bool starts_control_token(const gr_tokenizer *tokenizer, const char *text, bool is_reply) {
    const char *token;
    bool is_special;
    for (size_t i = 0; (token = gr_tokenizer_added_token(tokenizer, i, &is_special)); i++)
        if (starts_with(text, token) &&
            (is_special || (!is_reply && token[strspn(token, " \t\r\n")] &&
                            strstr(gr_tokenizer_chat_template(tokenizer), token))))
            return true;
    return false;
}

static json_t *marked(const gr_tokenizer *tokenizer, const char *text, bool is_reply) {
    gr_string_buffer out = {0};
    gr_string_append(&out, "", 0);
    for (size_t size; *text; text += size) {
        size = gr_character_length(text);
        gr_string_append(&out, text, size);
        if (starts_with(text, MARK) || starts_control_token(tokenizer, text, is_reply))
            gr_string_append(&out, MARK, MARK_SIZE);
    }
    json_t *result = out.failed ? NULL : json_string(out.text);
    gr_string_free(&out);
    return result;
}

json_t *gr_chat_message(const gr_tokenizer *tokenizer, const char *role, const char *content,
                        gr_error *error) {
    if (!role || !content || role[gr_valid_length(role)] || content[gr_valid_length(content)]) {
        gr_fail(error, GR_INVALID, "a message and its role must be UTF-8 text");
        return NULL;
    }
    json_t *message = json_pack("{so so}", "role", marked(tokenizer, role, false), "content",
                                marked(tokenizer, content, strcmp(role, "assistant") == 0));
    if (!message)
        gr_no_memory(error);
    return message;
}

// Turns each single mark into the tokenizer's own, and each double one into the character.
static void translate_marks(char *text) {
    char *out = text;
    while (*text)
        if (starts_with(text, MARK MARK)) {
            out = (char *)memmove(out, text, MARK_SIZE) + MARK_SIZE;
            text += (size_t)2 * MARK_SIZE;
        } else if (starts_with(text, MARK)) {
            *out++ = (char)GR_PLAIN_MARK;
            text += MARK_SIZE;
        } else {
            *out++ = *text++;
        }
    *out = 0;
}

// The template sees what transformers' apply_chat_template shows it.
static bool render(const gr_tokenizer *tokenizer, json_t *messages, gr_string_buffer *text,
                   gr_error *error) {
    json_t *variables = json_pack("{sO sn sn sb}", "messages", messages, "tools", "documents",
                                  "add_generation_prompt", true);
    bool ok = variables &&
              json_object_update_missing(variables, (json_t *)gr_tokenizer_roles(tokenizer)) == 0;
    if (!ok)
        gr_no_memory(error);
    else if (!gr_jinja_render(gr_tokenizer_chat_template(tokenizer), variables, text, error))
        ok = gr_error_prefix(error, "the chat template");
    json_decref(variables);
    return ok;
}

bool gr_chat_prompt(gr_tokenizer *tokenizer, json_t *messages, gr_id_list *ids, gr_error *error) {
    gr_string_buffer text = {0};
    const int32_t *found = NULL;
    size_t count = 0;
    if (render(tokenizer, messages, &text, error)) {
        translate_marks(text.text);
        found = gr_tokenizer_encode_marked(tokenizer, text.text, &count);
    }
    gr_string_free(&text);
    ids->count = 0;
    return found && (gr_id_list_append(ids, found, count) || gr_no_memory(error));
}
