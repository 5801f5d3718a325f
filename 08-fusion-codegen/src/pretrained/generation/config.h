// The settings of generation.
#pragma once

#include "base/error.h"

#include <gradus/generate.h>

#include <jansson.h>

// Gradus's own defaults, with no special tokens.
gr_generation_config gr_usual_generation_config(void);

// Applies the object of a generation_config.json to `config`, whose stop texts then point into it.
bool gr_read_generation_config(const json_t *settings, gr_generation_config *config,
                               gr_error *error);

// Refuses a value that is out of its range, by name.
bool gr_check_generation_config(const gr_generation_config *config, gr_error *error);

// `given` once it is checked, or for NULL the model's own.
gr_generation_config gr_generation_config_or_own(const gr_language_model *model,
                                                 const gr_generation_config *given);
