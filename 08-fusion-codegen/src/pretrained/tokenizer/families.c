// What each family's own tokenizer.json says.
#include "pretrained/tokenizer/families.h"

#include <string.h>

#define WORDS_WITH(numbers)                                               \
    "(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\\r\\n\\p{L}\\p{N}]?\\p{L}+|" numbers \
    "| ?[^\\s\\p{L}\\p{N}]+[\\r\\n]*|\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+"
#define LLAMA_3 .pattern = WORDS_WITH("\\p{N}{1,3}"), .ignore_merges = true, .adds_bos = true
#define QWEN_2 .pattern = WORDS_WITH("\\p{N}"), .is_nfc = true

const gr_byte_level_family gr_byte_level_families[] = {
    {.name = "gpt-2"},
    {.name = "smollm", .splits_digits = true},
    {.name = "llama-bpe", LLAMA_3},
    {.name = "llama3", LLAMA_3},
    {.name = "llama-v3", LLAMA_3},
    {.name = "qwen2", QWEN_2},
    {.name = "deepseek-r1-qwen", QWEN_2},
    {.name = NULL},
};

const gr_byte_level_family *gr_find_byte_level_family(const char *name) {
    const gr_byte_level_family *family = gr_byte_level_families;
    while (family->name && strcmp(family->name, name) != 0)
        family++;
    return family->name ? family : NULL;
}

static json_t *byte_level(bool use_regex) {
    return json_pack("{ss sb sb sb}", "type", "ByteLevel", "add_prefix_space", false,
                     "trim_offsets", false, "use_regex", use_regex);
}

static json_t *cut_into_words(const gr_byte_level_family *family) {
    if (!family->pattern && !family->splits_digits)
        return byte_level(true);
    json_t *first = family->pattern
                        ? json_pack("{ss s{ss} ss sb}", "type", "Split", "pattern", "Regex",
                                    family->pattern, "behavior", "Isolated", "invert", false)
                        : json_pack("{ss sb}", "type", "Digits", "individual_digits", true);
    return json_pack("{ss s[oo]}", "type", "Sequence", "pretokenizers", first,
                     byte_level(!family->pattern));
}

json_t *gr_describe_byte_level(const gr_byte_level_family *family, bool is_nfc) {
    return json_pack("{so so so s{ss sb}}", "normalizer",
                     is_nfc ? json_pack("{ss}", "type", "NFC") : json_null(), "pre_tokenizer",
                     cut_into_words(family), "decoder", byte_level(true), "model", "type", "BPE",
                     "ignore_merges", family->ignore_merges);
}

static json_t *replace(const char *text, const char *content) {
    return json_pack("{ss s{ss} ss}", "type", "Replace", "pattern", "String", text, "content",
                     content);
}

static json_t *mark_spaces(bool adds_space) {
    return adds_space ? json_pack("{ss s[{ss ss} o]}", "type", "Sequence", "normalizers", "type",
                                  "Prepend", "prepend", "▁", replace(" ", "▁"))
                      : replace(" ", "▁");
}

static json_t *restore_spaces(bool adds_space) {
    return json_pack("{ss s[o {ss} {ss} {ss ss si si}]}", "type", "Sequence", "decoders",
                     replace("▁", " "), "type", "ByteFallback", "type", "Fuse", "type", "Strip",
                     "content", " ", "start", adds_space, "stop", 0);
}

json_t *gr_describe_sentencepiece(bool adds_space, const char *scheme) {
    json_t *metaspace = scheme ? json_pack("{ss ss ss sb}", "type", "Metaspace", "replacement", "▁",
                                           "prepend_scheme", scheme, "split", false)
                               : json_null();
    return json_pack("{so so so s{ss sb sb}}", "normalizer",
                     scheme ? json_null() : mark_spaces(adds_space), "pre_tokenizer", metaspace,
                     "decoder", restore_spaces(adds_space), "model", "type", "BPE", "byte_fallback",
                     true, "fuse_unk", true);
}

static int append_item(json_t *list, const char *kind, const char *name, int type) {
    return name ? json_array_append_new(list,
                                        json_pack("{s{ss si}}", kind, "id", name, "type_id", type))
                : 0;
}

// The template for one text, or for a pair.
static json_t *list_items(const char *first, const char *last, int texts) {
    json_t *list = json_array();
    for (int text = 0; text < texts; text++)
        if (append_item(list, "SpecialToken", first, text) ||
            append_item(list, "Sequence", text ? "B" : "A", text) ||
            append_item(list, "SpecialToken", last, text)) {
            json_decref(list);
            return NULL;
        }
    return list;
}

static int name_token(json_t *tokens, const char *name, int32_t id) {
    return name ? json_object_set_new(
                      tokens, name,
                      json_pack("{ss s[i] s[s]}", "id", name, "ids", id, "tokens", name))
                : 0;
}

json_t *gr_describe_ends(const char *first, int32_t first_id, const char *last, int32_t last_id) {
    json_t *tokens = json_object();
    if (name_token(tokens, first, first_id) || name_token(tokens, last, last_id)) {
        json_decref(tokens);
        return NULL;
    }
    return json_pack("{ss so so so}", "type", "TemplateProcessing", "single",
                     list_items(first, last, 1), "pair", list_items(first, last, 2),
                     "special_tokens", tokens);
}
