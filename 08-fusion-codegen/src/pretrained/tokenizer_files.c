// The three ways in which a tokenizer is stored, and the one in which we write it.
#include "pretrained/tokenizer.h"

#include "base/alloc.h"
#include "base/text_file.h"

#include <stdlib.h>
#include <string.h>

enum { GGUF_CONTROL = 3, GGUF_USER_DEFINED = 4 }; // types of token

static int32_t id_of(const gr_tokenizer *self, const char *spelling, size_t length) {
    json_t *id = json_object_getn(self->vocabulary, spelling, length);
    return json_is_integer(id) ? (int32_t)json_integer_value(id) : -1;
}

// With no `right`, `left` holds both, with a space between them.
static bool add_merge(gr_tokenizer *self, const char *left, const char *right, gr_error *error) {
    left = left ? left : "";
    size_t first = right ? strlen(left) : strcspn(left, " ");
    right = right ? right : left + first + (left[first] == ' ');
    char joined[GR_LONGEST_TOKEN + 1];
    size_t second = strlen(right);
    gr_merge merge = {id_of(self, left, first), id_of(self, right, second), -1,
                      (int32_t)self->merge_count};
    if (first + second < sizeof joined) {
        snprintf(joined, sizeof joined, "%.*s%s", (int)first, left, right);
        merge.joined = id_of(self, joined, first + second);
    }
    if (merge.left < 0 || merge.right < 0 || merge.joined < 0)
        return gr_fail(error, GR_FORMAT, "merge %d, \"%.40s\", is not of two tokens into a third",
                       merge.rank + 1, left);
    gr_merge *merges =
        gr_grow(self->merges, &self->merge_capacity, self->merge_count + 1, sizeof *merges);
    if (!merges)
        return gr_no_memory(error);
    (self->merges = merges)[self->merge_count++] = merge;
    return true;
}

static bool finish(gr_tokenizer *self, int32_t size, gr_error *error) {
    json_t *end = json_object_get(self->vocabulary, GR_END_OF_TEXT);
    if (end && json_object_size(self->specials) == 0)
        json_object_set(self->specials, GR_END_OF_TEXT, end);
    return gr_tokenizer_prepare(self, size, error);
}

static bool read_whole(gr_tokenizer *self, const json_t *file, gr_error *error) {
    const json_t *model = json_object_get(file, "model");
    const json_t *cutter = json_object_get(file, "pre_tokenizer");
    if (!gr_check_choice(model, "type", "|\"BPE\"|", error) ||
        !gr_check_choice(model, "ignore_merges", "|false|", error) ||
        !gr_check_choice(file, "normalizer", "|null|", error) ||
        !gr_check_choice(cutter, "type", "|\"ByteLevel\"|", error) ||
        !gr_check_choice(cutter, "add_prefix_space", "|false|", error) ||
        !gr_check_choice(cutter, "use_regex", "|true|", error))
        return false;
    self->vocabulary = json_incref(json_object_get(model, "vocab"));
    size_t i;
    json_t *item;
    json_array_foreach (json_object_get(file, "added_tokens"), i, item) {
        const char *text = json_string_value(json_object_get(item, "content"));
        if (!gr_check_choice(item, "lstrip", "|false|", error) ||
            !gr_check_choice(item, "rstrip", "|false|", error) ||
            !gr_check_choice(item, "single_word", "|false|", error))
            return false;
        if (!text || !*text || json_object_set(self->specials, text, json_object_get(item, "id")))
            return gr_fail(error, GR_FORMAT, "added token %zu lacks its content or its id", i + 1);
    }
    json_array_foreach (json_object_get(model, "merges"), i, item)
        if (!add_merge(self,
                       json_string_value(json_is_array(item) ? json_array_get(item, 0) : item),
                       json_string_value(json_array_get(item, 1)), error))
            return false;
    return true;
}

static bool read_merges(gr_tokenizer *self, const char *path, gr_error *error) {
    size_t length;
    char *text = gr_read_unicode(path, &length, error), *rest = NULL;
    bool ok = text != NULL;
    for (char *line = ok ? strtok_r(text, "\n", &rest) : NULL; ok && line;
         line = strtok_r(NULL, "\n", &rest))
        ok = strncmp(line, "#version", 8) == 0 || add_merge(self, line, NULL, error) ||
             gr_error_prefix(error, "%s", path);
    gr_free(text);
    return ok;
}

bool gr_tokenizer_from_folder(gr_tokenizer *self, const char *folder, int32_t size,
                              gr_error *error) {
    gr_path whole = gr_path_in(folder, "tokenizer.json"), words = gr_path_in(folder, "vocab.json");
    self->specials = json_object();
    if (gr_exists(whole.text)) {
        json_t *file = gr_read_json(whole.text, error);
        bool ok = file && ((read_whole(self, file, error) && finish(self, size, error)) ||
                           gr_error_prefix(error, "%s", whole.text));
        json_decref(file);
        return ok;
    }
    if (!gr_exists(words.text))
        return gr_fail(error, GR_IO,
                       "%s has no tokenizer; copy in tokenizer.json, or vocab.json and merges.txt",
                       folder);
    self->vocabulary = gr_read_json(words.text, error);
    return self->vocabulary && read_merges(self, gr_path_in(folder, "merges.txt").text, error) &&
           (finish(self, size, error) || gr_error_prefix(error, "%s", words.text));
}

bool gr_tokenizer_from_gguf(gr_tokenizer *self, const gr_file *file, int32_t size,
                            gr_error *error) {
    const gr_metadata *tokens = gr_file_metadata(file, "tokenizer.ggml.tokens");
    const gr_metadata *types = gr_file_metadata(file, "tokenizer.ggml.token_type");
    const gr_metadata *merges = gr_file_metadata(file, "tokenizer.ggml.merges");
    if (!tokens || !merges)
        return gr_fail(error, GR_FORMAT, "it holds no BPE tokenizer; convert the model with one");
    self->vocabulary = json_object();
    self->specials = json_object();
    for (int64_t id = 0, type = 0; id < gr_metadata_count(tokens); id++) {
        const char *spelling = gr_metadata_string(tokens, id, NULL);
        if (json_object_set_new(self->vocabulary, spelling, json_integer(id)) != 0)
            return gr_fail(error, GR_FORMAT, "token %d is not UTF-8 text", (int)id);
        if (gr_metadata_integer(types, id, &type) && *spelling &&
            (type == GGUF_CONTROL || type == GGUF_USER_DEFINED))
            json_object_set_new(self->specials, spelling, json_integer(id));
    }
    for (int64_t i = 0; i < gr_metadata_count(merges); i++)
        if (!add_merge(self, gr_metadata_string(merges, i, NULL), NULL, error))
            return false;
    return finish(self, size, error);
}

static json_t *list_merges(const gr_tokenizer *self) {
    json_t *list = json_array();
    int failed = 0;
    for (size_t i = 0; i < self->merge_count; i++)
        failed |= json_array_append(list, json_null());
    for (const gr_merge *m = self->merges; m && m < self->merges + self->merge_count; m++)
        failed |= json_array_set_new(
            list, (size_t)m->rank,
            json_sprintf("%s %s", self->spellings[m->left], self->spellings[m->right]));
    if (failed)
        json_decref(list);
    return failed ? NULL : list;
}

bool gr_tokenizer_save(const gr_tokenizer *self, const char *folder, gr_error *error) {
    json_t *added = json_array(), *id;
    const char *text;
    json_object_foreach (self->specials, text, id)
        json_array_append_new(added, json_pack("{sO ss sb sb sb sb sb}", "id", id, "content", text,
                                               "single_word", 0, "lstrip", 0, "rstrip", 0,
                                               "normalized", 0, "special", 1));
    json_t *bytes = json_pack("{ss sb sb sb}", "type", "ByteLevel", "add_prefix_space", 0,
                              "trim_offsets", 0, "use_regex", 1);
    json_t *whole =
        json_pack("{ss so sO sO so s{ss sO so}}", "version", "1.0", "added_tokens", added,
                  "pre_tokenizer", bytes, "post_processor", bytes, "decoder", bytes, "model",
                  "type", "BPE", "vocab", self->vocabulary, "merges", list_merges(self));
    return gr_write_json(gr_path_in(folder, "tokenizer.json").text, whole, error) &&
           gr_write_json(gr_path_in(folder, "tokenizer_config.json").text,
                         json_pack("{ss}", "tokenizer_class", "GPT2Tokenizer"), error);
}
