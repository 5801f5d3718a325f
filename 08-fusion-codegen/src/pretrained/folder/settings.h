// Reads the settings in a model's JSON files. A wrong value is a failure, which names its key and
// stays in `error`, so a caller can read several and check once.
#pragma once

#include "base/error.h"

#include <jansson.h>
#include <stdint.h>

// NULL if the key is absent or null.
json_t *gr_setting_of(const json_t *object, const char *key);
json_t *gr_setting_typed(const json_t *object, const char *key, json_type type, gr_error *error);

bool gr_setting_flag(const json_t *object, const char *key, bool otherwise, gr_error *error);

// If `otherwise` is NULL the key must be there. Neither gives NULL, even after a failure.
const char *gr_setting_text(const json_t *object, const char *key, const char *otherwise,
                            gr_error *error);
const char *gr_setting_character(const json_t *object, const char *key, gr_error *error);

// The place of the text among `names`, which end in NULL. After a failure it is that of the NULL.
int gr_setting_among(const json_t *object, const char *key, const char *otherwise,
                     const char *const *names, gr_error *error);

// Each gives `usual` for a setting that is absent, null or wrong.
int64_t gr_setting_size(const json_t *object, const char *key, int64_t usual, gr_error *error);
double gr_setting_positive(const json_t *object, const char *key, double usual, gr_error *error);

// A value that is no list counts as a list of one, and NULL as an empty one.
size_t gr_count_items(const json_t *value);
const json_t *gr_item_of(const json_t *value, size_t place);

// Takes over `value`, for which NULL means that memory was short.
bool gr_setting_put(json_t *object, const char *key, json_t *value, gr_error *error);

// ---- What Gradus does not implement

// Fails unless the setting is absent, null, or one of `allowed`: JSON texts between bars, as in
// "|false|0|". The message offers the first, unless that is null or there is none.
bool gr_check_choice(const json_t *object, const char *key, const char *allowed, gr_error *error);

// Fails unless the setting is absent, null, false, 0 or empty.
bool gr_check_off(const json_t *object, const char *key, gr_error *error);

// Whether `key` is one of `keys`, each of which has a space before it.
bool gr_is_listed(const char *key, const char *keys);

// The same check for each of the object's keys that is listed, or for each that is not.
bool gr_check_listed_off(const json_t *object, const char *keys, gr_error *error);
bool gr_check_others_off(const json_t *object, const char *keys, gr_error *error);
