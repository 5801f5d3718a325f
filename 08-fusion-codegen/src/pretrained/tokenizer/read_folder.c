// Reads a tokenizer from a Hugging Face folder, as transformers does.
#include "pretrained/tokenizer/state.h"

#include "base/alloc.h"
#include "base/text.h"
#include "base/text_file.h"
#include "pretrained/folder/files.h"
#include "pretrained/folder/settings.h"
#include "pretrained/tokenizer/families.h"

#include <dirent.h>
#include <string.h>

typedef struct reader {
    gr_tokenizer *tokenizer;
    gr_error *error;
    const char *folder;
    json_t *config; // tokenizer_config.json
    gr_tokenizer_class class;
} reader;

// True if nothing has failed. Otherwise it puts the file's path before the cause.
static bool check_file(const reader *r, const char *name) {
    return r->error->status == GR_OK ||
           gr_error_prefix(r->error, "%s", gr_path_in(r->folder, name).text);
}

// ---- tokenizer_config.json

static gr_tokenizer_class class_named(const json_t *settings, gr_error *error) {
    // Two names for each class, in the order of the enumeration.
    static const char *const names[] = {"PreTrainedTokenizerFast", "TokenizersBackend",
                                        "GPT2Tokenizer",           "GPT2TokenizerFast",
                                        "Qwen2Tokenizer",          "Qwen2TokenizerFast",
                                        "LlamaTokenizer",          "LlamaTokenizerFast",
                                        "PreTrainedTokenizer",     NULL};
    int place = gr_setting_among(settings, "tokenizer_class", NULL, names, error);
    return place / 2 <= GR_LLAMA_TOKENIZER ? (gr_tokenizer_class)(place / 2) : GR_GENERIC_TOKENIZER;
}

// The tokenizer's settings name the class, or else the model's do, or else its type implies one.
static bool choose_class(reader *r) {
    json_t *model = gr_read_optional_json(r->folder, "config.json", r->error);
    if (!model)
        return false;
    const char *type = json_string_value(json_object_get(model, "model_type"));
    bool in_config = gr_setting_of(r->config, "tokenizer_class") != NULL;
    if (in_config || gr_setting_of(model, "tokenizer_class"))
        r->class = class_named(in_config ? r->config : model, r->error);
    else if (type && strcmp(type, "qwen3") == 0)
        r->class = GR_QWEN2_TOKENIZER;
    else if (type ? strcmp(type, "gpt2") == 0
                  : !gr_exists(gr_path_in(r->folder, "tokenizer.json").text))
        r->class = GR_GPT2_TOKENIZER;
    if (type && strcmp(type, "qwen2") == 0) // many of which name a wrong class
        r->class = GR_QWEN2_TOKENIZER;
    json_decref(model);
    return check_file(r, in_config ? "tokenizer_config.json" : "config.json");
}

static void read_listed_templates(reader *r) {
    json_t *templates = r->tokenizer->chat_templates, *item;
    json_t *given = gr_setting_of(r->config, "chat_template");
    const char *name;
    size_t i;
    json_array_foreach (given, i, item)
        gr_setting_put(templates, gr_setting_text(item, "name", NULL, r->error),
                       json_string(gr_setting_text(item, "template", NULL, r->error)), r->error);
    json_object_foreach (given, name, item)
        gr_setting_put(templates, name, json_string(gr_setting_text(given, name, NULL, r->error)),
                       r->error);
    if (given && !json_is_array(given) && !json_is_object(given))
        gr_setting_put(templates, "default",
                       json_string(gr_setting_text(r->config, "chat_template", NULL, r->error)),
                       r->error);
}

static bool read_config(reader *r) {
    static const char *const refused[][2] = {
        {"auto_map", "|null|{}|"},
        {"init_inputs", "|[]|"},
        {"fast_tokenizer_files", "|null|[]|"},
        {"fix_mistral_regex", "|false|"},
        {"clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output", "|false|"}};
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++)
        gr_check_choice(r->config, refused[i][0], refused[i][1], r->error);
    static const char *const flags[] = {"add_prefix_space", "legacy", "add_bos_token",
                                        "add_eos_token"};
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++)
        gr_setting_flag(r->config, flags[i], false, r->error);
    r->tokenizer->split_special_tokens =
        gr_setting_flag(r->config, "split_special_tokens", false, r->error);

    const json_t *controls =
        gr_setting_typed(r->config, "chat_control_tokens", JSON_ARRAY, r->error);
    for (size_t i = 0; i < json_array_size(controls); i++) {
        const char *text = json_string_value(json_array_get(controls, i));
        if (text)
            gr_setting_put(r->tokenizer->chat_controls, text, json_true(), r->error);
        else
            gr_fail(r->error, GR_FORMAT, "chat_control_tokens must be a list of texts");
    }
    read_listed_templates(r);
    return check_file(r, "tokenizer_config.json");
}

// ---- Chat templates in files of their own, which take the place of all those in the settings

static bool read_template(json_t *templates, const char *path, const char *name, size_t name_length,
                          gr_error *error) {
    size_t length;
    char *text = gr_read_unicode(path, &length, error);
    bool ok = text && (json_object_setn_new(templates, name, name_length, json_string(text)) == 0 ||
                       gr_fail(error, GR_FORMAT, "%s: its name is not UTF-8", path));
    gr_free(text);
    return ok;
}

static bool read_template_files(reader *r) {
    gr_path usual = gr_path_in(r->folder, "chat_template.jinja");
    gr_path others = gr_path_in(r->folder, "additional_chat_templates");
    json_t *found = json_object();
    bool ok = (found || gr_no_memory(r->error)) &&
              (!gr_exists(usual.text) ||
               read_template(found, usual.text, "default", strlen("default"), r->error));
    DIR *listing = opendir(others.text);
    for (const struct dirent *entry; ok && listing && (entry = readdir(listing));) {
        const char *name = entry->d_name, *ending = strrchr(name, '.');
        if (*name != '.' && ending && strcmp(ending, ".jinja") == 0)
            ok = read_template(found, gr_path_in(others.text, name).text, name,
                               (size_t)(ending - name), r->error);
    }
    if (listing)
        closedir(listing);
    if (json_object_size(found) > 0) {
        json_decref(r->tokenizer->chat_templates);
        r->tokenizer->chat_templates = json_incref(found);
    }
    json_decref(found);
    return ok;
}

// ---- The vocabulary: in tokenizer.json, or in vocab.json and merges.txt

static bool read_model(gr_vocabulary *vocabulary, json_t *model, gr_error *error) {
    if (!gr_check_choice(model, "type", "|\"BPE\"|", error))
        return false;
    json_t *ids = gr_setting_of(model, "vocab"), *merges = gr_setting_of(model, "merges");
    if (!json_is_object(ids) || !json_is_array(merges))
        return gr_fail(error, GR_FORMAT, "it lacks the vocab and the merges of byte-pair encoding");
    if (!gr_vocabulary_adopt(vocabulary, json_incref(ids), error))
        return false;
    for (size_t i = 0; i < json_array_size(merges); i++) {
        const json_t *merge = json_array_get(merges, i);
        const json_t *left = json_array_size(merge) == 2 ? json_array_get(merge, 0) : merge;
        if (!gr_vocabulary_merge(vocabulary, json_string_value(left),
                                 json_string_value(json_array_get(merge, 1)), error))
            return false;
    }
    json_object_del(model, "vocab");
    json_object_del(model, "merges");
    return true;
}

static bool read_whole_file(reader *r) {
    gr_tokenizer *self = r->tokenizer;
    self->description = gr_read_json(gr_path_in(r->folder, "tokenizer.json").text, r->error);
    if (!self->description)
        return false;
    if (gr_check_choice(self->description, "version", "|\"1.0\"|", r->error) &&
        !read_model(&self->vocabulary, gr_setting_of(self->description, "model"), r->error))
        gr_error_prefix(r->error, "model");
    return check_file(r, "tokenizer.json");
}

// A token of two characters, which only a merge can make.
static const char *pair_in(const gr_vocabulary *vocabulary) {
    for (size_t id = 0; id < vocabulary->size; id++) {
        const char *spelling = vocabulary->tokens[id].spelling;
        const char *rest = spelling && *spelling ? spelling + gr_character_length(spelling) : "";
        if (*rest && !rest[gr_character_length(rest)])
            return spelling;
    }
    return NULL;
}

// No token of a byte-level vocabulary holds white space, so an editor's can be passed over.
static bool read_merges(reader *r) {
    gr_vocabulary *vocabulary = &r->tokenizer->vocabulary;
    size_t length;
    char *text = gr_read_unicode(gr_path_in(r->folder, "merges.txt").text, &length, r->error);
    if (!text)
        return false;
    if (length == 0 && pair_in(vocabulary))
        gr_fail(r->error, GR_FORMAT, "it is empty, so nothing makes the token \"%s\"",
                pair_in(vocabulary));
    char *rest = NULL;
    for (char *line = strtok_r(text, "\r\n", &rest); line && r->error->status == GR_OK;
         line = strtok_r(NULL, "\r\n", &rest)) {
        for (size_t end = strlen(line); end > 0 && strchr(" \t", line[end - 1]);)
            line[--end] = '\0';
        if (*line && strncmp(line, "#version", strlen("#version")) != 0)
            gr_vocabulary_merge(vocabulary, line, NULL, r->error);
    }
    gr_free(text);
    return check_file(r, "merges.txt");
}

static bool read_pair_of_files(reader *r) {
    gr_tokenizer *self = r->tokenizer;
    gr_path path = gr_path_in(r->folder, "vocab.json");
    if (!gr_exists(path.text) && gr_exists(gr_path_in(r->folder, "tokenizer.model").text))
        return gr_fail(r->error, GR_UNSUPPORTED,
                       "%s has only SentencePiece's tokenizer.model; transformers' save_pretrained "
                       "turns it into the tokenizer.json that Gradus reads",
                       r->folder);
    if (!gr_exists(path.text))
        return gr_fail(r->error, GR_IO,
                       "%s has no tokenizer; copy in tokenizer.json, or vocab.json and merges.txt",
                       r->folder);
    if (r->class != GR_GPT2_TOKENIZER && r->class != GR_QWEN2_TOKENIZER)
        return gr_fail(r->error, GR_UNSUPPORTED,
                       "%s needs a tokenizer_class of GPT2Tokenizer or Qwen2Tokenizer, to say how "
                       "text is cut into words",
                       path.text);
    json_t *ids = gr_read_json(path.text, r->error);
    if (!ids)
        return false;
    const gr_byte_level_family *family =
        gr_find_byte_level_family(r->class == GR_GPT2_TOKENIZER ? "gpt-2" : "qwen2");
    self->description = gr_describe_byte_level(family, family->is_nfc);
    gr_vocabulary_adopt(&self->vocabulary, ids, r->error);
    return check_file(r, "vocab.json") && (self->description || gr_no_memory(r->error)) &&
           read_merges(r);
}

// ---- What a class changes in the description

// The ByteLevel step in a pre-tokenizer or a decoder, or NULL.
static json_t *byte_level_in(json_t *part) {
    const char *type = json_string_value(json_object_get(part, "type"));
    json_t *found = type && strcmp(type, "ByteLevel") == 0 ? part : NULL;
    const json_t *list = json_object_get(part, "pretokenizers");
    list = list ? list : json_object_get(part, "decoders");
    for (size_t i = 0; !found && i < json_array_size(list); i++)
        found = byte_level_in(json_array_get(list, i));
    return found;
}

// Llama's class takes only the vocabulary and the post-processor from tokenizer.json.
static bool describe_llama(reader *r) {
    bool adds_space = !json_is_false(json_object_get(r->config, "add_prefix_space"));
    bool is_legacy = json_is_true(json_object_get(r->config, "legacy"));
    json_t *llama = gr_describe_sentencepiece(adds_space, !adds_space ? "never"
                                                          : is_legacy ? "always"
                                                                      : "first");
    return json_object_update_new(r->tokenizer->description, llama) == 0 || gr_no_memory(r->error);
}

static bool apply_class(reader *r) {
    json_t *description = r->tokenizer->description;
    json_t *byte_level = byte_level_in(json_object_get(description, "pre_tokenizer"));
    json_t *add_space = gr_setting_of(r->config, "add_prefix_space");
    if (r->class == GR_LLAMA_TOKENIZER &&
        (byte_level || byte_level_in(json_object_get(description, "decoder"))))
        r->class = GR_GENERIC_TOKENIZER; // a common mislabelling, which transformers forgives
    if (r->class == GR_LLAMA_TOKENIZER)
        return describe_llama(r);
    if (r->class == GR_GENERIC_TOKENIZER || !add_space)
        return true;
    if (byte_level)
        return gr_setting_put(byte_level, "add_prefix_space", json_incref(add_space), r->error);
    gr_check_choice(r->config, "add_prefix_space", "|false|", r->error);
    return check_file(r, "tokenizer_config.json");
}

// With a tokenizer.json, its post-processor alone says what goes around a text.
static bool read_folder(reader *r) {
    gr_tokenizer *self = r->tokenizer;
    bool is_whole = gr_exists(gr_path_in(r->folder, "tokenizer.json").text);
    return read_config(r) && choose_class(r) && read_template_files(r) &&
           (is_whole ? read_whole_file(r) : read_pair_of_files(r)) && apply_class(r) &&
           gr_read_special_tokens(self, r->folder, r->config, r->class) &&
           (is_whole ||
            gr_tokenizer_add_ends(self, json_is_true(json_object_get(r->config, "add_bos_token")),
                                  json_is_true(json_object_get(r->config, "add_eos_token")))) &&
           (gr_tokenizer_finish(self) || check_file(r, is_whole ? "tokenizer.json" : "vocab.json"));
}

gr_tokenizer *gr_tokenizer_read_folder(gr_context *context, const char *folder) {
    gr_tokenizer *self = gr_tokenizer_create(context);
    if (!self)
        return NULL;
    reader r = {.tokenizer = self, .error = self->error, .folder = folder};
    r.config = gr_read_optional_json(folder, "tokenizer_config.json", self->error);
    bool ok = r.config && read_folder(&r);
    json_decref(r.config);
    return gr_tokenizer_keep_if(self, ok);
}
