// Writes a tokenizer as the two files from which transformers builds the same one.
#include "pretrained/tokenizer/state.h"

#include "base/alloc.h"
#include "pretrained/folder/files.h"

// Each of these gives NULL if memory is short, and json_pack passes that on.
static json_t *unless(int failed, json_t *value) {
    if (failed)
        json_decref(value);
    return failed ? NULL : value;
}

static json_t *list_added(const gr_tokenizer *self) {
    json_t *list = json_array();
    int failed = 0;
    for (size_t id = 0; id < self->vocabulary.size; id++) {
        int32_t place = self->vocabulary.tokens[id].added;
        const gr_added_token *token = place ? &self->added[place - 1] : NULL;
        if (token)
            failed |= json_array_append_new(
                list, json_pack("{si ss sb sb sb sb sb}", "id", token->id, "content",
                                token->content, "single_word", token->single_word, "lstrip",
                                token->lstrip, "rstrip", token->rstrip, "normalized",
                                token->normalized, "special", token->special));
    }
    return unless(failed, list);
}

static json_t *list_merges(const gr_vocabulary *vocabulary) {
    json_t *list = json_array();
    gr_merge *merges = gr_vocabulary_ranked(vocabulary);
    int failed = !merges;
    for (size_t i = 0; merges && i < vocabulary->merge_count; i++)
        failed |= json_array_append_new(
            list, json_pack("[ss]", vocabulary->tokens[merges[i].left].spelling,
                            vocabulary->tokens[merges[i].right].spelling));
    gr_free(merges);
    return unless(failed, list);
}

static json_t *whole_file(const gr_tokenizer *self) {
    json_t *file = json_deep_copy(self->description), *model = json_object_get(file, "model");
    int failed = json_object_update_new(
        file, json_pack("{ss so}", "version", "1.0", "added_tokens", list_added(self)));
    failed |= json_object_update_new(model, json_pack("{sO so}", "vocab", self->vocabulary.ids,
                                                      "merges", list_merges(&self->vocabulary)));
    return unless(failed, file);
}

// One template is a text, and several are a list.
static json_t *list_templates(const gr_tokenizer *self) {
    json_t *templates = self->chat_templates, *usual = json_object_get(templates, "default");
    if (json_object_size(templates) == (usual ? 1 : 0))
        return usual ? json_incref(usual) : json_null();
    json_t *list = json_array(), *text;
    const char *name;
    int failed = 0;
    json_object_foreach (templates, name, text)
        failed |= json_array_append_new(list, json_pack("{ss sO}", "name", name, "template", text));
    return unless(failed, list);
}

// The generic class takes tokenizer.json as it is. The nulls keep any other from its defaults.
static json_t *settings(const gr_tokenizer *self) {
    json_t *config =
        json_pack("{ss sb so sn sn sn sn}", "tokenizer_class", "PreTrainedTokenizerFast",
                  "split_special_tokens", self->split_special_tokens, "chat_template",
                  list_templates(self), "bos_token", "eos_token", "unk_token", "pad_token");
    return unless(json_object_update(config, self->roles), config);
}

bool gr_tokenizer_write_folder(const gr_tokenizer *tokenizer, const char *folder) {
    return gr_write_json(gr_path_in(folder, "tokenizer.json").text, whole_file(tokenizer),
                         tokenizer->error) &&
           gr_write_json(gr_path_in(folder, "tokenizer_config.json").text, settings(tokenizer),
                         tokenizer->error);
}
