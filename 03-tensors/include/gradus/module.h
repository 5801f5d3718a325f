// A module is a model's list of named parameters. It owns them, and the layers and optimizers made
// on it. Parameters belong to no scope.
#pragma once

#include <gradus/tensor.h>

typedef struct gr_module gr_module;

// Its parameters have the real type `dtype`.
GR_API gr_module *gr_module_create(gr_context *context, gr_dtype dtype);
GR_API void gr_module_destroy(gr_module *module);

// Adds a parameter that starts as a copy of `initial`, and returns it.
GR_API gr_tensor *gr_module_add(gr_module *module, const char *name, gr_tensor *initial);

// Parameters are numbered in the order they were added. An unknown number or name is a failure.
GR_API int gr_module_size(const gr_module *module);
GR_API const char *gr_module_name(gr_module *module, int number);
GR_API gr_tensor *gr_module_parameter(gr_module *module, int number);
GR_API gr_tensor *gr_module_find(gr_module *module, const char *name);

GR_API void gr_module_zero_grad(gr_module *module);
