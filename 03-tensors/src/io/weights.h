// A module's weights in a file, which is also the larger part of a checkpoint.
#pragma once

#include "nn/module.h"

#include <gradus/file.h>

// Tensors whose names start so are a checkpoint's state, and no parameter's weights.
#define GR_STATE_PREFIX "gradus."

// Saves the weights and, after them, `state`.
void gr_save_weights(const gr_module *module, const char *path, const gr_named_tensor *state,
                     size_t state_count, const gr_named_text *metadata, size_t metadata_count);

// Does the file hold `name` with this shape, in a type that converts to `dtype`?
bool gr_check_stored(gr_context *context, const gr_file *file, const char *path, const char *name,
                     gr_dtype dtype, gr_shape shape);

bool gr_check_weights(const gr_module *module, gr_file *file, const char *path);
void gr_load_weights(const gr_module *module, gr_file *file);
