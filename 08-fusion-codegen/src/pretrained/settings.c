// Reading a setting, with its type and its range checked.
#include "pretrained/settings.h"

#include <string.h>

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
