// What a module is made of, for the layers and optimizers that build on one.
#pragma once

#include "nn/parts.h"

typedef struct gr_parameter {
    char *name;
    gr_tensor *tensor;
} gr_parameter;

struct gr_module {
    gr_owned owned;
    gr_context *context;
    gr_dtype dtype;
    gr_parameter *parameters;
    size_t count, capacity;
    gr_owned *parts; // its layers and optimizers
    // Makes its optimizers forget every parameter, after which those may be renumbered. NULL until
    // it has had one.
    void (*restart_optimizers)(gr_module *module);
};

// NULL, and no failure, if there is no such parameter.
gr_tensor *gr_module_look_up(const gr_module *module, const char *name);

// Makes `fresh`, a dense tensor that nothing else uses, the parameter "<layer>.<field>".
gr_tensor *gr_module_adopt(gr_module *module, const char *layer, const char *field,
                           gr_tensor *fresh);

// gr_module_register of "<layer>.<field>", inside another call's frame.
gr_tensor *gr_module_take(gr_module *module, const char *layer, const char *field,
                          gr_tensor *tensor);

// Whether it is read-only or in a weight format, so that it cannot be trained.
bool gr_is_fixed(const gr_tensor *tensor);
