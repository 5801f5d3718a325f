// Turns each part of tokenizer.json into steps, with the meaning that the tokenizers library gives
// it, or refuses it by name.
#include "pretrained/tokenizer/pipeline.h"

#include "pretrained/folder/files.h"
#include "pretrained/folder/settings.h"
#include "pretrained/tokenizer/unicode.h"
#include "pretrained/tokenizer/vocabulary.h"

#include <string.h>

typedef struct builder {
    gr_pipeline *pipeline;
    gr_text_steps *steps; // the list that is being filled
    gr_error *error;
} builder;

// ---- What the parts share

static void add(builder *b, gr_text_step step) {
    if (step.text && strlen(step.text) > GR_LONGEST_TOKEN)
        gr_fail(b->error, GR_UNSUPPORTED, "its text is longer than the limit of %d bytes",
                GR_LONGEST_TOKEN);
    if (b->steps->count == GR_MOST_TEXT_STEPS) {
        gr_fail(b->error, GR_UNSUPPORTED, "it has more steps than the limit of %d",
                GR_MOST_TEXT_STEPS);
        gr_pattern_free(step.pattern);
        return;
    }
    b->steps->items[b->steps->count++] = step;
}

static gr_pattern *regex(builder *b, const char *source) {
    return gr_pattern_compile(source, false, b->error);
}

static gr_pattern *literal(builder *b, const char *text) {
    return gr_pattern_compile(text, true, b->error);
}

static gr_pattern *pattern_of(builder *b, const json_t *part) {
    const json_t *pattern = gr_setting_typed(part, "pattern", JSON_OBJECT, b->error);
    return gr_setting_of(pattern, "String")
               ? literal(b, gr_setting_text(pattern, "String", NULL, b->error))
               : regex(b, gr_setting_text(pattern, "Regex", NULL, b->error));
}

static void add_replace(builder *b, gr_pattern *pattern, const char *text) {
    add(b, (gr_text_step){.kind = GR_TEXT_REPLACE, .pattern = pattern, .text = text});
}

static void add_split(builder *b, gr_pattern *pattern, gr_split_behavior behavior, bool invert) {
    add(b, (gr_text_step){
               .kind = GR_TEXT_SPLIT, .pattern = pattern, .behavior = behavior, .invert = invert});
}

static void read_replace(builder *b, const json_t *part) {
    add_replace(b, pattern_of(b, part), gr_setting_text(part, "content", NULL, b->error));
}

// Where Metaspace puts a space in front. Older files say only whether it does.
enum { ALWAYS, FIRST, NEVER };

static int prepend_scheme(builder *b, const json_t *part) {
    static const char *const names[] = {"always", "first", "never", NULL};
    int scheme = gr_setting_among(part, "prepend_scheme", "always", names, b->error);
    return gr_setting_flag(part, "add_prefix_space", true, b->error) ? scheme : NEVER;
}

// ---- Normalizers

static void read_normal_form(builder *b, const json_t *part) {
    const char *name = gr_setting_text(part, "type", NULL, b->error);
    int form =
        (strchr(name, 'C') ? GR_FORM_COMPOSED : 0) | (strchr(name, 'K') ? GR_FORM_COMPATIBLE : 0);
    add(b, (gr_text_step){.kind = GR_TEXT_NORMAL_FORM, .form = form});
}

static void read_lower_case(builder *b, const json_t *part) {
    (void)part;
    add(b, (gr_text_step){.kind = GR_TEXT_LOWER_CASE});
}

static void read_prepend(builder *b, const json_t *part) {
    const char *text = gr_setting_text(part, "prepend", NULL, b->error);
    add(b, (gr_text_step){.kind = GR_TEXT_PREFIX, .text = text});
}

static void read_strip(builder *b, const json_t *part) {
    if (gr_setting_flag(part, "strip_left", false, b->error))
        add_replace(b, regex(b, "\\A\\s+"), "");
    if (gr_setting_flag(part, "strip_right", false, b->error))
        add_replace(b, regex(b, "(?<!\\s)\\s+\\z"), "");
}

static void read_strip_accents(builder *b, const json_t *part) {
    (void)part;
    add_replace(b, regex(b, "\\p{M}"), "");
}

static void read_spell_bytes(builder *b, const json_t *part) {
    (void)part;
    add(b, (gr_text_step){.kind = GR_TEXT_SPELL_BYTES});
}

// ---- Pre-tokenizers

static gr_split_behavior behavior_of(builder *b, const json_t *part, const char *otherwise) {
    static const char *const names[] = {"Isolated",           "Removed",        "Contiguous",
                                        "MergedWithPrevious", "MergedWithNext", NULL};
    return (gr_split_behavior)gr_setting_among(part, "behavior", otherwise, names, b->error);
}

static void read_split(builder *b, const json_t *part) {
    gr_split_behavior behavior = behavior_of(b, part, NULL);
    add_split(b, pattern_of(b, part), behavior, gr_setting_flag(part, "invert", false, b->error));
}

static void read_byte_level(builder *b, const json_t *part) {
    static const char gpt2_words[] =
        "'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+";
    if (gr_setting_flag(part, "add_prefix_space", false, b->error))
        add(b, (gr_text_step){.kind = GR_TEXT_PREFIX, .text = " ", .unless_present = true});
    if (gr_setting_flag(part, "use_regex", true, b->error))
        add_split(b, regex(b, gpt2_words), GR_SPLIT_ISOLATED, false);
    read_spell_bytes(b, part);
}

static void read_metaspace(builder *b, const json_t *part) {
    const char *space = gr_setting_character(part, "replacement", b->error);
    int scheme = prepend_scheme(b, part);
    add_replace(b, literal(b, " "), space);
    if (scheme != NEVER)
        add(b, (gr_text_step){.kind = GR_TEXT_PREFIX,
                              .text = space,
                              .unless_present = true,
                              .only_first = scheme == FIRST});
    if (gr_setting_flag(part, "split", true, b->error))
        add_split(b, literal(b, space), GR_SPLIT_MERGED_WITH_NEXT, false);
}

static void read_digits(builder *b, const json_t *part) {
    bool each = gr_setting_flag(part, "individual_digits", false, b->error);
    add_split(b, regex(b, each ? "\\p{N}" : "\\p{N}+"), GR_SPLIT_ISOLATED, false);
}

static void read_punctuation(builder *b, const json_t *part) {
    add_split(b, regex(b, "[\\p{P}$+<=>^`|~]"), behavior_of(b, part, "Isolated"), false);
}

static void read_whitespace(builder *b, const json_t *part) {
    (void)part;
    add_split(b, regex(b, "[\\w\\x{200c}\\x{200d}]+|[^\\w\\x{200c}\\x{200d}\\s]+"),
              GR_SPLIT_REMOVED, true);
}

static void read_whitespace_split(builder *b, const json_t *part) {
    (void)part;
    add_split(b, regex(b, "\\s"), GR_SPLIT_REMOVED, false);
}

static void read_delimiter(builder *b, const json_t *part) {
    add_split(b, literal(b, gr_setting_character(part, "delimiter", b->error)), GR_SPLIT_REMOVED,
              false);
}

// ---- Post-processors

static bool start_ends(builder *b) {
    if (b->pipeline->before)
        return gr_fail(b->error, GR_UNSUPPORTED, "it follows another that adds tokens");
    b->pipeline->before = json_array();
    b->pipeline->after = json_array();
    return (b->pipeline->before && b->pipeline->after) || gr_no_memory(b->error);
}

static void add_end(builder *b, json_t *list, json_t *id) {
    enum { MOST = 64 };
    if (!json_is_integer(id) || json_integer_value(id) < 0 ||
        json_integer_value(id) >= GR_MOST_TOKENS)
        gr_fail(b->error, GR_FORMAT, "one of its special tokens has no valid id");
    else if (json_array_size(list) == MOST)
        gr_fail(b->error, GR_UNSUPPORTED, "it adds more tokens than the limit of %d", MOST);
    else if (json_array_append(list, id) != 0)
        gr_no_memory(b->error);
}

static void read_template(builder *b, const json_t *part) {
    size_t texts = 0, i;
    const json_t *item;
    if (!start_ends(b))
        return;
    json_array_foreach (gr_setting_typed(part, "single", JSON_ARRAY, b->error), i, item) {
        if (gr_setting_of(item, "Sequence")) {
            texts += gr_check_choice(gr_setting_of(item, "Sequence"), "id", "|\"A\"|", b->error);
            continue;
        }
        const char *name =
            gr_setting_text(gr_setting_of(item, "SpecialToken"), "id", NULL, b->error);
        const json_t *ids =
            gr_setting_of(gr_setting_of(gr_setting_of(part, "special_tokens"), name), "ids");
        if (!json_is_array(ids))
            gr_fail(b->error, GR_FORMAT, "special_tokens lacks the ids of \"%.40s\"", name);
        for (size_t n = 0; n < json_array_size(ids) && b->error->status == GR_OK; n++)
            add_end(b, texts ? b->pipeline->after : b->pipeline->before, json_array_get(ids, n));
    }
    if (texts != 1)
        gr_fail(b->error, GR_UNSUPPORTED, "single must hold the text once");
}

static void read_cls_and_sep(builder *b, const json_t *part) {
    if (!start_ends(b))
        return;
    add_end(b, b->pipeline->before, json_array_get(gr_setting_of(part, "cls"), 1));
    add_end(b, b->pipeline->after, json_array_get(gr_setting_of(part, "sep"), 1));
}

// ByteLevel moves only the tokens' offsets in the text, which Gradus does not report.
static void read_nothing(builder *b, const json_t *part) {
    (void)b, (void)part;
}

// ---- Decoders. They must come in an order that works on a stream.

static void expect_single_tokens(builder *b) {
    if (b->pipeline->spelling != GR_SPELT_AS_TEXT || b->pipeline->is_fused)
        gr_fail(b->error, GR_UNSUPPORTED,
                "Gradus does not support it after ByteLevel, ByteFallback or Fuse");
}

static void read_replace_decoder(builder *b, const json_t *part) {
    expect_single_tokens(b);
    read_replace(b, part);
}

static void read_metaspace_decoder(builder *b, const json_t *part) {
    const char *space = gr_setting_character(part, "replacement", b->error);
    expect_single_tokens(b);
    if (prepend_scheme(b, part) != NEVER)
        add(b, (gr_text_step){.kind = GR_TEXT_REPLACE,
                              .pattern = literal(b, space),
                              .text = "",
                              .only_first = true});
    add_replace(b, literal(b, space), " ");
}

static void read_byte_level_decoder(builder *b, const json_t *part) {
    (void)part;
    expect_single_tokens(b);
    b->pipeline->spelling = GR_SPELT_IN_LETTERS;
    b->pipeline->is_fused = true;
}

static void read_byte_fallback(builder *b, const json_t *part) {
    (void)part;
    expect_single_tokens(b);
    b->pipeline->spelling = GR_SPELT_WITH_FALLBACK;
}

static void read_fuse(builder *b, const json_t *part) {
    (void)part;
    b->pipeline->is_fused = true;
}

static void read_strip_decoder(builder *b, const json_t *part) {
    gr_pipeline *pipeline = b->pipeline;
    if (!pipeline->is_fused || pipeline->strip_count)
        gr_fail(b->error, GR_UNSUPPORTED, "Gradus supports it only once, after ByteLevel or Fuse");
    gr_check_choice(part, "stop", "|0|", b->error);
    pipeline->stripped = gr_setting_character(part, "content", b->error);
    pipeline->strip_count =
        json_integer_value(gr_setting_typed(part, "start", JSON_INTEGER, b->error));
}

// ---- The whole

typedef struct part_reader {
    const char *type;
    void (*read)(builder *b, const json_t *part);
} part_reader;

static const part_reader normalizers[] = {
    {"NFC", read_normal_form},
    {"NFD", read_normal_form},
    {"NFKC", read_normal_form},
    {"NFKD", read_normal_form},
    {"Lowercase", read_lower_case},
    {"Prepend", read_prepend},
    {"Replace", read_replace},
    {"Strip", read_strip},
    {"ByteLevel", read_spell_bytes},
    {"StripAccents", read_strip_accents},
    {NULL, NULL},
};
static const part_reader pre_tokenizers[] = {
    {"Split", read_split},
    {"ByteLevel", read_byte_level},
    {"Metaspace", read_metaspace},
    {"Digits", read_digits},
    {"Punctuation", read_punctuation},
    {"Whitespace", read_whitespace},
    {"WhitespaceSplit", read_whitespace_split},
    {"CharDelimiterSplit", read_delimiter},
    {NULL, NULL},
};
static const part_reader post_processors[] = {
    {"TemplateProcessing", read_template},
    {"RobertaProcessing", read_cls_and_sep},
    {"BertProcessing", read_cls_and_sep},
    {"ByteLevel", read_nothing},
    {NULL, NULL},
};
static const part_reader decoders[] = {
    {"Replace", read_replace_decoder},
    {"Metaspace", read_metaspace_decoder},
    {"ByteLevel", read_byte_level_decoder},
    {"ByteFallback", read_byte_fallback},
    {"Fuse", read_fuse},
    {"Strip", read_strip_decoder},
    {NULL, NULL},
};

// A Sequence holds its parts under `list_key`.
static bool read_part(builder *b, const json_t *part, const part_reader *readers,
                      const char *list_key) {
    const char *type = gr_setting_text(part, "type", NULL, b->error);
    if (strcmp(type, "Sequence") == 0) {
        const json_t *list = gr_setting_of(part, list_key);
        for (size_t i = 0; i < json_array_size(list); i++)
            if (!read_part(b, json_array_get(list, i), readers, list_key))
                return false;
        return json_is_array(list) || gr_fail(b->error, GR_FORMAT, "%s must be a list", list_key);
    }
    while (readers->type && strcmp(readers->type, type) != 0)
        readers++;
    if (!readers->type)
        return gr_fail(b->error, GR_UNSUPPORTED, "Gradus does not support the type \"%.40s\"",
                       type);
    readers->read(b, part);
    return b->error->status == GR_OK || gr_error_prefix(b->error, "%s", type);
}

static bool read_model(gr_pipeline *self, const json_t *model, gr_error *error) {
    gr_check_choice(model, "dropout", "|null|0|0.0|", error);
    gr_check_choice(model, "continuing_subword_prefix", "|\"\"|", error);
    gr_check_choice(model, "end_of_word_suffix", "|\"\"|", error);
    self->ignore_merges = gr_setting_flag(model, "ignore_merges", false, error);
    self->byte_fallback = gr_setting_flag(model, "byte_fallback", false, error);
    self->unknown = gr_setting_text(model, "unk_token", "", error);
    self->fuse_unknown = gr_setting_flag(model, "fuse_unk", false, error);
    return error->status == GR_OK || gr_error_prefix(error, "model");
}

bool gr_pipeline_build(gr_pipeline *self, const json_t *description, gr_error *error) {
    const struct {
        const char *key, *list_key;
        const part_reader *readers;
        gr_text_steps *steps;
    } sections[] = {{"normalizer", "normalizers", normalizers, &self->normalizer},
                    {"pre_tokenizer", "pretokenizers", pre_tokenizers, &self->pre_tokenizer},
                    {"post_processor", "processors", post_processors, NULL},
                    {"decoder", "decoders", decoders, &self->decoder}};
    for (size_t i = 0; i < sizeof sections / sizeof *sections; i++) {
        builder b = {self, sections[i].steps, error};
        const json_t *part = gr_setting_of(description, sections[i].key);
        if (part && !read_part(&b, part, sections[i].readers, sections[i].list_key))
            return gr_error_prefix(error, "%s", sections[i].key);
    }
    self->joins_by_spaces = !gr_setting_of(description, "decoder");
    return read_model(self, gr_setting_of(description, "model"), error);
}

void gr_pipeline_free(gr_pipeline *self) {
    gr_text_steps *lists[] = {&self->normalizer, &self->pre_tokenizer, &self->decoder};
    for (size_t i = 0; i < sizeof lists / sizeof(gr_text_steps *); i++)
        for (size_t n = 0; n < lists[i]->count; n++)
            gr_pattern_free(lists[i]->items[n].pattern);
    json_decref(self->before);
    json_decref(self->after);
}

static bool same_steps(const gr_text_steps *a, const gr_text_steps *b) {
    for (size_t i = 0; i < a->count && i < b->count; i++)
        if (!gr_text_step_equal(&a->items[i], &b->items[i]))
            return false;
    return a->count == b->count;
}

bool gr_pipeline_equal(const gr_pipeline *a, const gr_pipeline *b) {
    return same_steps(&a->normalizer, &b->normalizer) &&
           same_steps(&a->pre_tokenizer, &b->pre_tokenizer) &&
           same_steps(&a->decoder, &b->decoder) && a->ignore_merges == b->ignore_merges &&
           a->byte_fallback == b->byte_fallback && a->spelling == b->spelling &&
           a->joins_by_spaces == b->joins_by_spaces && a->strip_count == b->strip_count &&
           (a->strip_count == 0 || strcmp(a->stripped, b->stripped) == 0);
}
