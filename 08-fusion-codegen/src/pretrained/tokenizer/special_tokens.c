// Four files of a folder can add tokens and give them roles. This joins them as transformers does.
#include "pretrained/tokenizer/state.h"

#include "base/alloc.h"
#include "pretrained/folder/files.h"
#include "pretrained/folder/settings.h"

#include <stdlib.h>
#include <string.h>

typedef struct listed_token {
    gr_added_token token;
    const char *file;
    size_t place;
} listed_token;

typedef struct gatherer {
    gr_tokenizer *tokenizer;
    gr_error *error;
    const char *folder;
    gr_tokenizer_class class;
    json_t *roles;        // each a text or an object, as the files have it
    json_t *extras;       // a list of special tokens that have no role
    json_t *named;        // has the text of each role's token as a key,
    json_t *special;      // and this has those of the extras too
    listed_token *listed; // the tokens that come with ids
    size_t count, capacity;
} gatherer;

json_t *gr_read_optional_json(const char *folder, const char *name, gr_error *error) {
    gr_path path = gr_path_in(folder, name);
    if (error->status != GR_OK)
        return NULL;
    json_t *object = gr_exists(path.text) ? gr_read_json(path.text, error) : json_object();
    if (!object)
        gr_no_memory(error); // unless there is a cause already
    return object;
}

static bool blame(const gatherer *g, const char *file) {
    return g->error->status == GR_OK ||
           gr_error_prefix(g->error, "%s", gr_path_in(g->folder, file).text);
}

// A token is written as its text alone, or as an object with flags.
static gr_added_token token_of(const json_t *value, bool is_special, gr_error *error) {
    is_special |= json_is_string(value) || gr_setting_flag(value, "special", false, error);
    return (gr_added_token){
        .content = json_is_string(value) ? json_string_value(value)
                                         : gr_setting_text(value, "content", NULL, error),
        .id = -1,
        .special = is_special,
        .normalized = gr_setting_flag(value, "normalized", !is_special, error),
        .lstrip = gr_setting_flag(value, "lstrip", false, error),
        .rstrip = gr_setting_flag(value, "rstrip", false, error),
        .single_word = gr_setting_flag(value, "single_word", false, error),
    };
}

// ---- Roles

static bool check_token(const char *key, const json_t *value, gr_error *error) {
    token_of(value, true, error);
    return error->status == GR_OK || gr_error_prefix(error, "%.40s", key);
}

static bool set_role(gatherer *g, const char *role, json_t *value) {
    return (json_is_null(value) || check_token(role, value, g->error)) &&
           gr_setting_put(g->roles, role, json_incref(value), g->error);
}

// The roles stand in the order in which tokens that are new get their ids.
static bool set_default_roles(gatherer *g) {
    static const char *const defaults[][4] = {
        // bos_token, eos_token, unk_token, pad_token
        [GR_GENERIC_TOKENIZER] = {NULL},
        [GR_GPT2_TOKENIZER] = {"<|endoftext|>", "<|endoftext|>", "<|endoftext|>", NULL},
        [GR_QWEN2_TOKENIZER] = {NULL, "<|endoftext|>", "<|endoftext|>", "<|endoftext|>"},
        [GR_LLAMA_TOKENIZER] = {"<s>", "</s>", "<unk>", NULL}};
    const char *const *texts = defaults[g->class];
    const json_t *padding = gr_setting_of(g->tokenizer->description, "padding");
    const char *pad = g->class == GR_GENERIC_TOKENIZER
                          ? json_string_value(gr_setting_of(padding, "pad_token"))
                          : texts[3];
    g->roles =
        json_pack("{ss? ss? ss? sn ss? sn sn}", "bos_token", texts[0], "eos_token", texts[1],
                  "unk_token", texts[2], "sep_token", "pad_token", pad, "cls_token", "mask_token");
    g->extras = json_array();
    g->named = json_object();
    g->special = json_object();
    return (g->roles && g->extras && g->named && g->special) || gr_no_memory(g->error);
}

static bool add_extras(gatherer *g, const json_t *settings, const char *key) {
    json_t *list = gr_setting_typed(settings, key, JSON_ARRAY, g->error);
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!check_token(key, json_array_get(list, i), g->error))
            return false;
    return g->error->status == GR_OK &&
           (!list || json_array_extend(g->extras, list) == 0 || gr_no_memory(g->error));
}

// Any key that ends in _token names a role, and so do the keys of extra_special_tokens if it is an
// object. additional_special_tokens is the older name of that list.
static bool read_roles(gatherer *g, json_t *settings) {
    const char *key;
    json_t *value, *extras = gr_setting_of(settings, "extra_special_tokens");
    json_object_foreach (settings, key, value) {
        const char *ending = strrchr(key, '_');
        bool is_role =
            json_object_get(g->roles, key) || (ending && strcmp(ending, "_token") == 0 &&
                                               (json_is_string(value) || json_is_object(value)));
        if (is_role && !set_role(g, key, value))
            return false;
    }
    json_object_foreach (extras, key, value)
        if (!set_role(g, key, value))
            return false;
    return (json_is_object(extras) || add_extras(g, settings, "extra_special_tokens")) &&
           (json_array_size(g->extras) > 0 || add_extras(g, settings, "additional_special_tokens"));
}

static bool note_special_texts(gatherer *g) {
    const char *role;
    json_t *value;
    size_t i;
    json_object_foreach (g->roles, role, value) {
        const char *text = json_is_null(value) ? NULL : token_of(value, true, g->error).content;
        if (text && gr_setting_put(g->tokenizer->roles, role, json_string(text), g->error))
            gr_setting_put(g->named, text, json_true(), g->error);
    }
    json_array_foreach (g->extras, i, value)
        gr_setting_put(g->special, token_of(value, true, g->error).content, json_true(), g->error);
    return g->error->status == GR_OK &&
           (json_object_update(g->special, g->named) == 0 || gr_no_memory(g->error));
}

// ---- Tokens that come with ids

static void list_token(gatherer *g, gr_added_token token, long long id, const char *file) {
    listed_token *listed = gr_grow(g->listed, &g->capacity, g->count + 1, sizeof *listed);
    if (!listed) {
        gr_no_memory(g->error);
        return;
    }
    if (id < 0 || id >= GR_MOST_TOKENS)
        gr_fail(g->error, GR_FORMAT, "the added token \"%.40s\" has no valid id", token.content);
    token.id = (int32_t)id;
    listed[g->count] = (listed_token){token, file, g->count};
    g->listed = listed;
    g->count++;
}

static long long id_of(const json_t *id) {
    return json_is_integer(id) ? json_integer_value(id) : -1;
}

static bool list_added_tokens_file(gatherer *g, json_t *ids) {
    const char *text;
    json_t *id;
    json_object_foreach (ids, text, id) {
        bool is_special = json_object_get(g->special, text) != NULL;
        gr_added_token token = {.content = text, .special = is_special, .normalized = !is_special};
        list_token(g, token, id_of(id), "added_tokens.json");
    }
    return blame(g, "added_tokens.json");
}

static bool list_tokenizer_file(gatherer *g) {
    const json_t *description = g->tokenizer->description, *item;
    size_t i;
    json_array_foreach (gr_setting_typed(description, "added_tokens", JSON_ARRAY, g->error), i,
                        item)
        list_token(g, token_of(item, false, g->error), id_of(gr_setting_of(item, "id")),
                   "tokenizer.json");
    return blame(g, "tokenizer.json");
}

static bool list_decoder(gatherer *g, const json_t *config) {
    json_t *decoder = gr_setting_typed(config, "added_tokens_decoder", JSON_OBJECT, g->error),
           *item;
    const char *key;
    json_object_foreach (decoder, key, item) {
        char *end;
        long long id = strtoll(key, &end, 10);
        list_token(g, token_of(item, false, g->error), *key && !*end ? id : -1,
                   "tokenizer_config.json");
    }
    return blame(g, "tokenizer_config.json");
}

static int by_id(const void *first, const void *second) {
    const listed_token *a = first, *b = second;
    return a->token.id != b->token.id ? a->token.id - b->token.id : a->place < b->place ? -1 : 1;
}

// Where several files list a token, the flags of the last one stand.
static bool add_listed(gatherer *g) {
    if (g->listed)
        qsort(g->listed, g->count, sizeof *g->listed, by_id);
    for (size_t i = 0; g->listed && i < g->count; i++) {
        gr_added_token token = g->listed[i].token;
        token.special |= json_object_get(g->named, token.content) != NULL;
        if (!gr_added_put(g->tokenizer, token))
            return blame(g, g->listed[i].file);
    }
    return true;
}

// ---- Special tokens that come with none

// Qwen2's class adds each of them again, with no flags.
static bool add_special(gatherer *g, const json_t *value) {
    gr_added_token token = token_of(value, true, g->error);
    if (g->class == GR_QWEN2_TOKENIZER)
        token = (gr_added_token){.content = token.content, .id = -1, .special = true};
    else if (gr_added_find(g->tokenizer, token.content))
        return true;
    return gr_added_put(g->tokenizer, token) || blame(g, "tokenizer_config.json");
}

static bool add_unlisted(gatherer *g) {
    const char *role;
    json_t *value;
    size_t i;
    json_object_foreach (g->roles, role, value)
        if (!json_is_null(value) && !add_special(g, value))
            return false;
    json_array_foreach (g->extras, i, value)
        if (!add_special(g, value))
            return false;
    return true;
}

// added_tokens_decoder took the place of the two older files, which are not read if it is there.
static json_t *read_older(const gatherer *g, const json_t *config, const char *name) {
    return json_object_get(config, "added_tokens_decoder")
               ? NULL
               : gr_read_optional_json(g->folder, name, g->error);
}

bool gr_read_special_tokens(gr_tokenizer *self, const char *folder, json_t *config,
                            gr_tokenizer_class class) {
    gatherer g = {.tokenizer = self, .error = self->error, .folder = folder, .class = class};
    json_t *map = read_older(&g, config, "special_tokens_map.json");
    json_t *added = read_older(&g, config, "added_tokens.json");
    bool ok = self->error->status == GR_OK && set_default_roles(&g) &&
              (read_roles(&g, config) || blame(&g, "tokenizer_config.json")) &&
              (read_roles(&g, map) || blame(&g, "special_tokens_map.json")) &&
              note_special_texts(&g) && list_added_tokens_file(&g, added) &&
              list_tokenizer_file(&g) && list_decoder(&g, config) && add_listed(&g) &&
              add_unlisted(&g);
    json_t *owned[] = {map, added, g.roles, g.extras, g.named, g.special};
    for (size_t i = 0; i < sizeof owned / sizeof(json_t *); i++)
        json_decref(owned[i]);
    gr_free(g.listed);
    return ok;
}
