// Layers. Creating one adds its parameters to a module, under PyTorch's names and shapes and with
// PyTorch's starting distribution. The module owns the layer.
#pragma once

#include <gradus/module.h>

// x [..., inputs] → [..., outputs]. Parameters: <name>.weight [outputs, inputs], <name>.bias.
typedef struct gr_linear gr_linear;
GR_API gr_linear *gr_linear_create(gr_module *module, const char *name, int64_t inputs,
                                   int64_t outputs);
GR_API gr_tensor *gr_linear_forward(const gr_linear *layer, gr_tensor *x);
