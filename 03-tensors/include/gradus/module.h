// A module is a model's list of named parameters. It owns them, and the layers and optimizers made
// on it. Parameters belong to no scope.
#pragma once

#include <gradus/tensor.h>

#include <stdbool.h>

typedef struct gr_module gr_module;

// Its parameters have the real type `dtype`.
GR_API gr_module *gr_module_create(gr_context *context, gr_dtype dtype);
GR_API void gr_module_destroy(gr_module *module);

// For NULL these give NULL and GR_F32.
GR_API gr_context *gr_module_context(const gr_module *module);
GR_API gr_dtype gr_module_dtype(const gr_module *module);

// Adds a parameter that starts as a copy of `initial`, and returns it.
GR_API gr_tensor *gr_module_add(gr_module *module, const char *name, gr_tensor *initial);

// The same with no copy: the parameter shares the storage of `tensor`. It is copied after all if it
// has another type or layout, is part of a larger tensor or wants a gradient already. A matrix that
// is read-only or in a weight format stays so, and is frozen for good; a vector is copied.
GR_API gr_tensor *gr_module_register(gr_module *module, const char *name, gr_tensor *tensor);

// Parameters are numbered in the order they were added. An unknown number or name is a failure.
GR_API int gr_module_size(const gr_module *module);
GR_API const char *gr_module_name(gr_module *module, int number);
GR_API gr_tensor *gr_module_parameter(gr_module *module, int number);
GR_API gr_tensor *gr_module_find(gr_module *module, const char *name);

// Freezes or thaws the parameter `name` and all whose names start with "<name>."; "" is every one
// that can be trained. A frozen parameter gets no gradient, no update and no optimizer state.
GR_API gr_status gr_module_freeze(gr_module *module, const char *name, bool frozen);

// How many weights the module holds, and how many of them are not frozen.
GR_API int64_t gr_module_weights(const gr_module *module);
GR_API int64_t gr_module_trained_weights(const gr_module *module);

GR_API void gr_module_zero_grad(gr_module *module);
