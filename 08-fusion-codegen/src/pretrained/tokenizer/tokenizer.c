// A tokenizer's life, and what can be looked up in one.
#include "pretrained/tokenizer/state.h"

#include "base/alloc.h"
#include "pretrained/folder/files.h"
#include "pretrained/folder/settings.h"
#include "pretrained/tokenizer/families.h"
#include "tensor/call.h"

#include <string.h>

// ---- Its life

static void destroy(gr_owned *owned) {
    gr_tokenizer *self = (gr_tokenizer *)owned;
    gr_disown_all(&self->streams);
    gr_added_free(self);
    gr_pipeline_free(&self->pipeline);
    gr_vocabulary_free(&self->vocabulary);
    json_decref(self->description);
    json_decref(self->roles);
    json_decref(self->chat_templates);
    json_decref(self->chat_controls);
    gr_free(self->ids.items);
    gr_string_free(&self->text);
    gr_free(self);
}

gr_tokenizer *gr_tokenizer_create(gr_context *context) {
    if (!gr_ok(context))
        return NULL;
    gr_tokenizer *self = gr_alloc(1, sizeof *self);
    if (!self)
        return gr_out_of_memory(context);
    self->context = context;
    self->error = &context->error;
    self->model_size = GR_MOST_TOKENS;
    self->added_ids = json_object();
    self->roles = json_object();
    self->chat_templates = json_object();
    self->chat_controls = json_object();
    gr_own(&context->modules, &self->owned, destroy);
    return gr_tokenizer_keep_if(
        self, (self->added_ids && self->roles && self->chat_templates && self->chat_controls) ||
                  gr_no_memory(self->error));
}

gr_tokenizer *gr_tokenizer_keep_if(gr_tokenizer *self, bool well) {
    if (!well)
        gr_tokenizer_close(self);
    return well ? self : NULL;
}

bool gr_tokenizer_add_ends(gr_tokenizer *self, bool add_bos, bool add_eos) {
    int32_t first = add_bos ? gr_tokenizer_special_id(self, "bos_token") : -1;
    int32_t last = add_eos ? gr_tokenizer_special_id(self, "eos_token") : -1;
    return gr_setting_put(self->description, "post_processor",
                          gr_describe_ends(gr_tokenizer_id_to_token(self, first), first,
                                           gr_tokenizer_id_to_token(self, last), last),
                          self->error);
}

static bool check_ends(const gr_tokenizer *self, const json_t *ids) {
    for (size_t i = 0; i < json_array_size(ids); i++) {
        int32_t id = (int32_t)json_integer_value(json_array_get(ids, i));
        if (!gr_tokenizer_id_to_token(self, id))
            return gr_fail(self->error, GR_FORMAT, "post_processor: no token has the id %d", id);
    }
    return true;
}

bool gr_tokenizer_finish(gr_tokenizer *self) {
    gr_vocabulary_finish(&self->vocabulary);
    return gr_pipeline_build(&self->pipeline, self->description, self->error) &&
           check_ends(self, self->pipeline.before) && check_ends(self, self->pipeline.after) &&
           gr_added_index_all(self);
}

static gr_tokenizer *open_file(gr_context *context, const char *path) {
    const char *ending = strrchr(path, '.');
    if (ending && strcmp(ending, ".json") == 0)
        return gr_refuse(context, "%s is only a part of a tokenizer; name its folder", path);
    gr_file *file = gr_file_open(context, path);
    gr_tokenizer *self = gr_tokenizer_read_gguf(file);
    if (file && !self)
        gr_error_prefix(&context->error, "%s", path);
    gr_file_close(file);
    return self;
}

gr_tokenizer *gr_tokenizer_open(gr_context *context, const char *path) {
    gr_call call = GR_CALL_ON(context);
    if (!gr_enter(&call))
        return NULL;
    gr_tokenizer *self = !path                ? gr_refuse(context, "the path is NULL")
                         : gr_is_folder(path) ? gr_tokenizer_read_folder(context, path)
                                              : open_file(context, path);
    gr_leave(&call, NULL);
    return self;
}

void gr_tokenizer_close(gr_tokenizer *tokenizer) {
    if (tokenizer)
        gr_destroy_in(tokenizer->context, &tokenizer->owned);
}

bool gr_tokenizer_fit(gr_tokenizer *tokenizer, int64_t size) {
    if (!tokenizer)
        return false;
    const gr_vocabulary *vocabulary = &tokenizer->vocabulary;
    for (size_t id = size > 0 ? (size_t)size : 0; id < vocabulary->size; id++) {
        gr_token token = vocabulary->tokens[id];
        if (token.spelling && (!token.added || token.is_merged))
            return gr_fail(tokenizer->error, GR_FORMAT,
                           "the token \"%.40s\" is not among the model's %lld; this tokenizer is "
                           "another model's",
                           token.spelling, (long long)size);
    }
    tokenizer->model_size = size;
    return true;
}

// ---- Looking up

int32_t gr_tokenizer_size(const gr_tokenizer *tokenizer) {
    return tokenizer ? (int32_t)tokenizer->vocabulary.size : 0;
}

int32_t gr_tokenizer_token_to_id(const gr_tokenizer *tokenizer, const char *token) {
    if (!tokenizer || !token)
        return -1;
    const gr_added_token *added = gr_added_find(tokenizer, token);
    return added ? added->id : gr_vocabulary_find(&tokenizer->vocabulary, token, strlen(token));
}

const char *gr_tokenizer_id_to_token(const gr_tokenizer *tokenizer, int32_t id) {
    return id >= 0 && id < gr_tokenizer_size(tokenizer) ? tokenizer->vocabulary.tokens[id].spelling
                                                        : NULL;
}

int32_t gr_tokenizer_special_id(const gr_tokenizer *tokenizer, const char *role) {
    if (!tokenizer || !role)
        return -1;
    const char *token = json_string_value(json_object_get(tokenizer->roles, role));
    int32_t id = gr_tokenizer_token_to_id(tokenizer, token);
    return id < tokenizer->model_size ? id : -1;
}

const json_t *gr_tokenizer_roles(const gr_tokenizer *tokenizer) {
    return tokenizer->roles;
}

const char *gr_tokenizer_chat_template(const gr_tokenizer *tokenizer) {
    return json_string_value(json_object_get(tokenizer->chat_templates, "default"));
}

const char *gr_tokenizer_added_token(const gr_tokenizer *tokenizer, size_t number,
                                     bool *is_special) {
    if (number >= tokenizer->added_count)
        return NULL;
    const gr_added_token *token = &tokenizer->added[number];
    *is_special = token->special || json_object_get(tokenizer->chat_controls, token->content);
    return token->content;
}
