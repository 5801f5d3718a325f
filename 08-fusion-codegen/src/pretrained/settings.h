// What a model's settings need beyond a tokenizer's. One that is absent or null has the value
// `usual`. A failure names the key and gives `usual` too, so a reader can read several and check
// once.
#pragma once

#include "pretrained/folder/files.h"
#include "pretrained/tokenizer/settings.h"

#include <stdint.h>

int64_t gr_setting_size(const json_t *object, const char *key, int64_t usual, gr_error *error);
double gr_setting_positive(const json_t *object, const char *key, double usual, gr_error *error);

// A value that is no list counts as a list of one, and NULL as an empty one.
size_t gr_count_items(const json_t *value);
const json_t *gr_item_of(const json_t *value, size_t place);

// Fails unless the setting is absent, null, false, 0 or empty.
bool gr_check_off(const json_t *object, const char *key, gr_error *error);

// Whether `key` is one of `keys`, each of which has a space before it.
bool gr_is_listed(const char *key, const char *keys);

// The same check for each of the object's keys that is listed, or for each that is not.
bool gr_check_listed_off(const json_t *object, const char *keys, gr_error *error);
bool gr_check_others_off(const json_t *object, const char *keys, gr_error *error);
