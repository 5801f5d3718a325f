// A conversation. Each turn lays all of it out afresh, since a template may rewrite earlier turns,
// and the cache keeps as much as the new ids have in common with the old.
#include "pretrained/generation/chat_prompt.h"
#include "pretrained/generation/config.h"
#include "pretrained/generation/run.h"

#include "base/alloc.h"

#include <string.h>

struct gr_chat {
    gr_owned owned;
    const gr_language_model *model;
    gr_generation_config config;
    gr_random random;
    json_t *messages;
    gr_stepper stepper;
    gr_run *last; // NULL, or the run whose first ids the cache holds
};

static void destroy_chat(gr_owned *owned) {
    gr_chat *chat = (gr_chat *)owned;
    gr_stepper_free(&chat->stepper);
    gr_run_destroy(chat->last);
    json_decref(chat->messages);
    gr_free(chat);
}

static gr_chat *create(gr_language_model *model, const gr_generation_config *given) {
    gr_generation_config config = gr_generation_config_or_own(model, given);
    if (!gr_tokenizer_chat_template(model->tokenizer))
        gr_refuse(model->context,
                  "%.300s has no chat template; it can continue a text, but for a chat give a "
                  "model that was tuned for that, often named Instruct",
                  model->path);
    if (!gr_ok(model->context))
        return NULL;
    gr_chat *chat = gr_alloc(1, sizeof *chat);
    json_t *messages = chat ? json_array() : NULL;
    if (!messages) {
        gr_free(chat);
        return gr_out_of_memory(model->context);
    }
    *chat = (gr_chat){.model = model,
                      .config = config,
                      .random = {config.seed},
                      .messages = messages,
                      .stepper = {.model = model, .rows = 1}};
    gr_own(&model->parts, &chat->owned, destroy_chat);
    return chat;
}

gr_chat *gr_chat_create(gr_language_model *model, const gr_generation_config *config) {
    gr_call call = GR_CALL_ON(model ? model->context : NULL);
    if (!model || !gr_enter(&call))
        return NULL;
    gr_chat *chat = create(model, config);
    gr_leave_status(&call);
    return chat;
}

void gr_chat_destroy(gr_chat *chat) {
    if (chat)
        gr_destroy_in(chat->model->context, &chat->owned);
}

static bool append(const gr_chat *chat, json_t *messages, const char *role, const char *content) {
    gr_error *error = &chat->model->context->error;
    json_t *message = gr_chat_message(chat->model->tokenizer, role, content, error);
    return message && (json_array_append_new(messages, message) == 0 || gr_no_memory(error));
}

gr_status gr_chat_add(gr_chat *chat, const char *role, const char *content) {
    if (!chat)
        return GR_INVALID;
    gr_call call = GR_CALL_ON(chat->model->context);
    if (!gr_enter(&call))
        return gr_call_status(&call);
    append(chat, chat->messages, role, content);
    return gr_leave_status(&call);
}

// ---- A full context

static bool has_role(const json_t *messages, size_t place, const char *role) {
    const json_t *found = json_object_get(json_array_get(messages, place), "role");
    return found && strcmp(json_string_value(found), role) == 0;
}

// Drops all between the system's messages and the second of the user's, if there is a second.
static bool forget_exchange(json_t *messages) {
    size_t first = 0;
    while (has_role(messages, first, "system"))
        first++;
    size_t next = first + 1;
    while (next < json_array_size(messages) && !has_role(messages, next, "user"))
        next++;
    if (next >= json_array_size(messages))
        return false;
    while (next-- > first)
        json_array_remove(messages, first);
    return true;
}

// A reply gets room for its limit, or a quarter of the context. Forgetting anything makes the
// model read all the rest again, so it goes on until half of the context is free.
static bool lay_out(const gr_chat *chat, json_t *messages, gr_id_list *ids) {
    const gr_generation_config *config = &chat->config;
    int64_t context = chat->model->config->context, limit = config->max_new_tokens;
    if (limit < 0 && config->max_length > 0 && config->max_length < context)
        context = config->max_length;
    int64_t room = limit >= 0 && limit < context / 4 ? limit : context / 4;
    for (;; room = context / 2) {
        if (!gr_chat_prompt(chat->model->tokenizer, messages, ids, &chat->model->context->error))
            return false;
        if ((int64_t)ids->count + room <= context || !forget_exchange(messages))
            return true;
    }
}

// ---- A turn

// The last id is read in any case, since its logits are needed.
static bool keep_common_start(gr_chat *chat, const gr_id_list *ids) {
    gr_cache *cache = chat->stepper.cache;
    size_t held = chat->last ? (size_t)gr_cache_length(cache) : 0, common = 0;
    while (common < held && common + 1 < ids->count &&
           ids->items[common] == chat->last->rows->ids.items[common])
        common++;
    return !cache || gr_cache_truncate(cache, (int64_t)common) == GR_OK;
}

// A model may write zero bytes, which a message cannot hold.
static bool append_reply(const gr_chat *chat, json_t *messages, const gr_completion *reply) {
    gr_string_buffer text = {0};
    for (size_t at = 0; at <= reply->length; at += strlen(reply->text + at) + 1)
        gr_string_append(&text, reply->text + at, strlen(reply->text + at));
    bool ok = gr_string_ok(&text, &chat->model->context->error) &&
              append(chat, messages, "assistant", text.text);
    gr_string_free(&text);
    return ok;
}

// Works on a copy of the conversation.
static bool take_turn(gr_chat *chat, json_t *messages, const char *message, gr_run *run) {
    if (message && !append(chat, messages, "user", message))
        return false;
    size_t before = json_array_size(messages);
    if (before == 0)
        return gr_fail(&chat->model->context->error, GR_INVALID, "there is no message to reply to");
    run->rows->random = chat->random;
    if (!lay_out(chat, messages, &run->rows->ids) || !keep_common_start(chat, &run->rows->ids) ||
        !gr_run_generate(run, GR_RUN_REPLY, &chat->stepper, &chat->config))
        return false;
    run->completions->forgotten_count = before - json_array_size(messages);
    return append_reply(chat, messages, run->completions);
}

static const gr_completion *reply(gr_chat *chat, const char *message) {
    gr_context *context = chat->model->context;
    gr_run *run = gr_run_create(context, 1);
    json_t *messages = json_array();
    if (json_array_extend(messages, chat->messages) != 0)
        gr_out_of_memory(context);
    if (!gr_ok(context) || !take_turn(chat, messages, message, run)) {
        gr_cache_reset(chat->stepper.cache);
        gr_run_destroy(run);
        json_decref(messages);
        return NULL;
    }
    json_decref(chat->messages);
    chat->messages = messages;
    gr_run_destroy(chat->last);
    chat->last = run;
    chat->random = run->rows->random;
    return run->completions;
}

const gr_completion *gr_chat_reply(gr_chat *chat, const char *message) {
    gr_call call = GR_CALL_ON(chat ? chat->model->context : NULL);
    if (!chat || !gr_enter(&call))
        return NULL;
    const gr_completion *completion = reply(chat, message);
    return gr_leave_status(&call) == GR_OK ? completion : NULL;
}
