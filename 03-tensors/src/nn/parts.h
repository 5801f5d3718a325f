// All that a model needs beyond the public API: the frame that signs its failures, memory that ends
// with its module, and GPT-2's starting weights. A model looks into no tensor, layer or module.
#pragma once

#include "nn/cache.h"
#include "tensor/call.h"

#include <gradus/layers.h>

// The standard deviations that a block's weights start with. Those that write to the residual
// stream have their own.
typedef struct gr_deviations {
    double inner, residual;
} gr_deviations;

#define GR_GPT2_DEVIATION 0.02

// ---- module.c

// NULL for NULL.
gr_context *gr_module_context(const gr_module *module);

// Zeroed memory that is freed with the module. The struct in it starts with a gr_owned.
void *gr_module_part(gr_module *module, size_t size);

// ---- parts.c

typedef struct gr_name {
    char text[256];
} gr_name;

// "<parent>.<child>", or the child alone if the parent's name is empty.
gr_name gr_child_name(gr_module *module, const char *parent, const char *child);

// Refuses a size below 1, or so large that a small multiple of it could overflow.
bool gr_check_size(gr_context *context, const char *what, int64_t size);
bool gr_check_heads(gr_context *context, int64_t width, int heads);

// Normal values of the module's type. With a deviation of 0, nothing is drawn.
gr_tensor *gr_starting_weight(gr_module *module, gr_shape shape, double deviation);

// Enters a layer's forward pass. `layer` is NULL if it could not be made.
bool gr_enter_layer(gr_call *call, const void *layer);

// ---- Layers with normal starting weights. Each is called inside another call's frame.

gr_linear *gr_linear_build(gr_module *module, const char *name, int64_t inputs, int64_t outputs,
                           double deviation);
gr_embedding *gr_embedding_build(gr_module *module, const char *name, int64_t rows, int64_t width,
                                 double deviation);
gr_attention *gr_attention_build(gr_module *module, const char *name, int64_t width, int heads,
                                 gr_deviations deviations);

// ---- linear.c

// gr_affine(x, weight, NULL) with no gradient, and a result that is never stored in half precision.
gr_tensor *gr_unrounded_affine(gr_tensor *x, gr_tensor *weight);

// ---- attention.c

// Refuses an x that is not [batch, time, width].
bool gr_check_sequence(const gr_attention *layer, const gr_tensor *x);

// gr_attention_forward as one of the layers of a call, whose cache may be NULL.
gr_tensor *gr_attention_apply(const gr_attention *layer, gr_tensor *x, double dropout,
                              gr_decoding *decoding);
