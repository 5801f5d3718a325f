// Jansson's values, with their types checked.
#include "pretrained/tokenizer/settings.h"

#include "base/text.h"

#include <string.h>

json_t *gr_setting_of(const json_t *object, const char *key) {
    json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

json_t *gr_setting_typed(const json_t *object, const char *key, json_type type, gr_error *error) {
    static const char *const names[] = {[JSON_OBJECT] = "an object",
                                        [JSON_ARRAY] = "a list",
                                        [JSON_STRING] = "a text",
                                        [JSON_INTEGER] = "a whole number"};
    json_t *value = gr_setting_of(object, key);
    if (!value || json_typeof(value) == type)
        return value;
    gr_fail(error, GR_FORMAT, "%.40s must be %s", key, names[type]);
    return NULL;
}

bool gr_setting_flag(const json_t *object, const char *key, bool otherwise, gr_error *error) {
    const json_t *value = gr_setting_of(object, key);
    if (value && !json_is_boolean(value))
        return gr_fail(error, GR_FORMAT, "%s must be true or false", key);
    return value ? json_is_true(value) : otherwise;
}

const char *gr_setting_text(const json_t *object, const char *key, const char *otherwise,
                            gr_error *error) {
    const char *text = json_string_value(gr_setting_typed(object, key, JSON_STRING, error));
    if (!text && !otherwise)
        gr_fail(error, GR_FORMAT, "%.40s is missing", key);
    return text ? text : otherwise ? otherwise : "";
}

const char *gr_setting_character(const json_t *object, const char *key, gr_error *error) {
    const char *text = gr_setting_text(object, key, NULL, error);
    if (!*text || text[gr_character_length(text)])
        gr_fail(error, GR_FORMAT, "%s must be one character", key);
    return text;
}

int gr_setting_among(const json_t *object, const char *key, const char *otherwise,
                     const char *const *names, gr_error *error) {
    const char *text = gr_setting_text(object, key, otherwise, error);
    int place = 0;
    while (names[place] && strcmp(names[place], text) != 0)
        place++;
    if (!names[place])
        gr_fail(error, GR_UNSUPPORTED, "%s is \"%.40s\", which Gradus does not support", key, text);
    return place;
}

bool gr_setting_put(json_t *object, const char *key, json_t *value, gr_error *error) {
    return json_object_set_new(object, key, value) == 0 || gr_no_memory(error);
}
