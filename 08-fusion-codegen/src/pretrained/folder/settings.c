// Jansson's values, with their types and ranges checked.
#include "pretrained/folder/settings.h"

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

int64_t gr_setting_size(const json_t *object, const char *key, int64_t usual, gr_error *error) {
    const json_t *value = gr_setting_of(object, key);
    json_int_t size = json_integer_value(value);
    if (size > 0 && size <= INT32_MAX)
        return size;
    if (value)
        gr_fail(error, GR_FORMAT, "%s must be a whole number from 1 to %d", key, INT32_MAX);
    return usual;
}

double gr_setting_positive(const json_t *object, const char *key, double usual, gr_error *error) {
    const json_t *value = gr_setting_of(object, key);
    double number = json_number_value(value);
    if (number >= 1e-30 && number <= 1e30)
        return number;
    if (value)
        gr_fail(error, GR_FORMAT, "%s must be a number from 1e-30 to 1e30", key);
    return usual;
}

size_t gr_count_items(const json_t *value) {
    return json_is_array(value) ? json_array_size(value) : value != NULL;
}

const json_t *gr_item_of(const json_t *value, size_t place) {
    return json_is_array(value) ? json_array_get(value, place) : value;
}

bool gr_setting_put(json_t *object, const char *key, json_t *value, gr_error *error) {
    return json_object_set_new(object, key, value) == 0 || gr_no_memory(error);
}

// ---- What Gradus does not implement

bool gr_check_choice(const json_t *object, const char *key, const char *allowed, gr_error *error) {
    const json_t *value = json_object_get(object, key);
    if (!value || json_is_null(value))
        return true;
    char text[64] = "|";
    size_t room = sizeof text - 3;
    size_t length = json_dumpb(value, text + 1, room, JSON_ENCODE_ANY | JSON_REAL_PRECISION(6));
    length = strnlen(text + 1, length < room ? length : room);
    memcpy(text + 1 + length, "|", 2);
    if (strstr(allowed, text))
        return true;
    int offered = strstr(allowed, "|null|") == allowed ? 0 : (int)strcspn(allowed + 1, "|");
    return gr_fail(error, GR_UNSUPPORTED, "%.100s is %.*s, %s%.*s", key, (int)length, text + 1,
                   offered ? "and Gradus supports only " : "which Gradus does not implement",
                   offered, allowed + 1);
}

bool gr_check_off(const json_t *object, const char *key, gr_error *error) {
    return gr_check_choice(object, key, "|null|false|0|0.0|[]|{}|\"\"|", error);
}

bool gr_is_listed(const char *key, const char *keys) {
    size_t length = strlen(key);
    for (const char *space = keys; space; space = strchr(space + 1, ' '))
        if (strcspn(space + 1, " ") == length && strncmp(space + 1, key, length) == 0)
            return true;
    return false;
}

static bool check_off(const json_t *object, const char *keys, bool listed, gr_error *error) {
    const char *key;
    const json_t *value;
    json_object_foreach ((json_t *)object, key, value)
        if (gr_is_listed(key, keys) == listed && !gr_check_off(object, key, error))
            return false;
    return true;
}

bool gr_check_listed_off(const json_t *object, const char *keys, gr_error *error) {
    return check_off(object, keys, true, error);
}

bool gr_check_others_off(const json_t *object, const char *keys, gr_error *error) {
    return check_off(object, keys, false, error);
}
