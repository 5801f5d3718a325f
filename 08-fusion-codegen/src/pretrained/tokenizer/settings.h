// Reads the values in a tokenizer's JSON files. A value of the wrong type is a failure, which names
// its key and stays in `error`, so a caller can read several and check once.
#pragma once

#include "base/error.h"

#include <jansson.h>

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

// Takes over `value`, for which NULL means that memory was short.
bool gr_setting_put(json_t *object, const char *key, json_t *value, gr_error *error);
