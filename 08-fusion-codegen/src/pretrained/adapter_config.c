// Which layers an adapter's settings choose, and with what rank and scale.
#include "pretrained/adapter_config.h"

#include "io/directory.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_PATTERN = 2000, MOST_PATTERNS = 2000, MOST_MATCH_STEPS = 100000 };

// Each of peft's other settings switches on a variant of LoRA, and so may those of later versions.
static const char known[] =
    // honoured
    " peft_type task_type r lora_alpha use_rslora rank_pattern alpha_pattern target_modules"
    " exclude_modules layers_to_transform layers_pattern bias init_lora_weights"
    // notes, and what matters only in training or to a variant that is off
    " base_model_name_or_path revision auto_mapping peft_version inference_mode lora_dropout"
    " eva_config megatron_core qalora_group_size runtime_config"
    // peft sets this by the layer's type, whatever the file says
    " fan_in_fan_out";

static const char *const choices[][2] = {
    {"peft_type", "|\"LORA\"|"},
    {"task_type", "|\"CAUSAL_LM\"|"},
    {"bias", "|\"none\"|"},
    {"use_dora", "|false|"},
    {"lora_bias", "|false|"},
    // The others change the base model's weights as they start.
    {"init_lora_weights", "|true|false|\"gaussian\"|\"eva\"|\"orthogonal\"|"},
};

static void check_items(const json_t *config, const char *key, json_type type, gr_error *error) {
    const json_t *value = gr_setting_of(config, key);
    for (size_t i = 0; i < gr_count_items(value); i++)
        if (json_typeof(gr_item_of(value, i)) != type)
            gr_fail(error, GR_FORMAT, "%s must be a %s, or a list of them", key,
                    type == JSON_STRING ? "text" : "whole number");
    if (gr_count_items(value) > MOST_PATTERNS)
        gr_fail(error, GR_UNSUPPORTED, "%s has more items than the limit of %d", key,
                MOST_PATTERNS);
}

static void check_patterns(const json_t *config, const char *key, gr_error *error) {
    const json_t *patterns = gr_setting_of(config, key);
    if (patterns && (!json_is_object(patterns) || json_object_size(patterns) > MOST_PATTERNS))
        gr_fail(error, GR_FORMAT, "%s must be an object of up to %d patterns", key, MOST_PATTERNS);
}

bool gr_check_adapter_config(const json_t *config, gr_error *error) {
    for (size_t i = 0; i < sizeof choices / sizeof *choices; i++)
        gr_check_choice(config, choices[i][0], choices[i][1], error);
    gr_check_others_off(config, known, error);
    if (!gr_setting_of(config, "r") || !json_is_number(gr_setting_of(config, "lora_alpha")))
        gr_fail(error, GR_FORMAT, "it needs the numbers r and lora_alpha");
    check_items(config, "target_modules", JSON_STRING, error);
    check_items(config, "exclude_modules", JSON_STRING, error);
    check_items(config, "layers_pattern", JSON_STRING, error);
    check_items(config, "layers_to_transform", JSON_INTEGER, error);
    check_patterns(config, "rank_pattern", error);
    check_patterns(config, "alpha_pattern", error);
    return error->status == GR_OK;
}

// ---- Patterns

// Whether all of `name` matches `before`, `pattern` and `after` in a row. The limit on steps keeps
// a pattern that backtracks without end from hanging.
static bool matches(const char *name, const char *before, const char *pattern, const char *after,
                    const char *key, gr_error *error) {
    char whole[LONGEST_PATTERN + 100];
    snprintf(whole, sizeof whole, "(*LIMIT_MATCH=%d)%s(?:%s)%s", MOST_MATCH_STEPS, before, pattern,
             after);
    int result = PCRE2_ERROR_MATCHLIMIT, fault;
    PCRE2_SIZE place;
    pcre2_code *code = NULL;
    if (error->status == GR_OK && strlen(pattern) <= LONGEST_PATTERN)
        code = pcre2_compile((PCRE2_SPTR)whole, PCRE2_ZERO_TERMINATED,
                             PCRE2_ANCHORED | PCRE2_ENDANCHORED, &fault, &place, NULL);
    pcre2_match_data *match = code ? pcre2_match_data_create(1, NULL) : NULL;
    if (match)
        result = pcre2_match(code, (PCRE2_SPTR)name, strlen(name), 0, 0, match, NULL);
    pcre2_match_data_free(match);
    pcre2_code_free(code);
    if (result < PCRE2_ERROR_NOMATCH)
        gr_fail(error, GR_FORMAT, "%s has the pattern '%s', which is wrong, too long or too slow",
                key, gr_printable_name(pattern).text);
    return result >= 0;
}

// One text is a pattern for the whole name. A list holds ends of names.
static bool is_named(const json_t *config, const char *key, const char *layer, gr_error *error) {
    const json_t *names = gr_setting_of(config, key);
    if (json_is_string(names))
        return matches(layer, "", json_string_value(names), "", key, error);
    for (size_t i = 0; i < json_array_size(names); i++)
        if (gr_name_ends_in(layer, json_string_value(json_array_get(names, i))))
            return true;
    return false;
}

// layers_pattern says what the list of blocks is called, and layers_to_transform picks from it.
static bool is_in_chosen_block(const json_t *config, const char *layer, gr_error *error) {
    const json_t *numbers = gr_setting_of(config, "layers_to_transform");
    const json_t *lists = gr_setting_of(config, "layers_pattern");
    if (gr_count_items(numbers) == 0)
        return true;
    bool is_in_list = gr_check_off(config, "layers_pattern", &(gr_error){0});
    for (size_t i = 0; i < gr_count_items(lists) && !is_in_list; i++)
        is_in_list = matches(layer, "(.*\\.)?", json_string_value(gr_item_of(lists, i)),
                             "\\.\\d+\\..*", "layers_pattern", error);
    const char *digits = strpbrk(layer, "0123456789");
    for (size_t i = 0; digits && is_in_list && i < gr_count_items(numbers); i++)
        if (json_integer_value(gr_item_of(numbers, i)) == strtol(digits, NULL, 10))
            return true;
    return false;
}

static bool is_target(const json_t *config, const gr_family *family, const char *layer,
                      gr_error *error) {
    const json_t *targets = gr_setting_of(config, "target_modules");
    if (is_named(config, "exclude_modules", layer, error))
        return false;
    if (json_is_string(targets))
        return strcmp(json_string_value(targets), "all-linear") == 0
                   ? strcmp(layer, "lm_head") != 0
                   : is_named(config, "target_modules", layer, error);
    // A whole name counts whatever its block.
    for (size_t i = 0; i < json_array_size(targets); i++)
        if (strcmp(json_string_value(json_array_get(targets, i)), layer) == 0)
            return true;
    bool is_chosen = is_named(config, "target_modules", layer, error);
    for (int i = 0; !targets && i < 2 && family->lora_targets[i]; i++)
        is_chosen |= gr_name_ends_in(layer, family->lora_targets[i]);
    return is_chosen && is_in_chosen_block(config, layer, error);
}

// The value under the first pattern that the name ends in, or else the setting `usual_key`.
static const json_t *value_for(const json_t *config, const char *key, const char *usual_key,
                               const char *layer, gr_error *error) {
    const char *pattern;
    const json_t *value;
    json_object_foreach (gr_setting_of(config, key), pattern, value)
        if (matches(layer, "(.*\\.)?", pattern, "", key, error))
            return value;
    return gr_setting_of(config, usual_key);
}

gr_lora_sizes gr_lora_sizes_of(const json_t *config, const gr_family *family, const char *layer,
                               gr_error *error) {
    if (!is_target(config, family, layer, error))
        return (gr_lora_sizes){0, 0};
    int64_t rank = json_integer_value(value_for(config, "rank_pattern", "r", layer, error));
    const json_t *alpha = value_for(config, "alpha_pattern", "lora_alpha", layer, error);
    if (rank < 1)
        gr_fail(error, GR_FORMAT, "r and each in rank_pattern must be a whole number above 0");
    if (!json_is_number(alpha) || fabs(json_number_value(alpha)) > 1e30)
        gr_fail(error, GR_FORMAT, "lora_alpha and each in alpha_pattern must be a number to 1e30");
    // rsLoRA divides by the rank's root.
    double root = gr_setting_flag(config, "use_rslora", false, error) ? sqrt((double)rank) : 1;
    return error->status == GR_OK ? (gr_lora_sizes){rank, json_number_value(alpha) * root}
                                  : (gr_lora_sizes){0, 0};
}
