// Optimizers, with PyTorch's formulas. One updates the f32 or f64 parameters of the module that
// owns it.
#pragma once

#include <gradus/module.h>

typedef struct gr_optimizer gr_optimizer;

GR_API gr_optimizer *gr_sgd(gr_module *module, double learning_rate, double momentum);
GR_API gr_optimizer *gr_adamw(gr_module *module, double learning_rate);
GR_API void gr_optimizer_destroy(gr_optimizer *optimizer);

typedef enum gr_setting {
    GR_LEARNING_RATE = 0,
    GR_WEIGHT_DECAY = 1, // starts at 0 for SGD and at 0.01 for AdamW
    GR_MOMENTUM = 2,     // AdamW's β₁, which starts at 0.9
    GR_BETA2 = 3,        // AdamW only: 0.999
    GR_EPSILON = 4,      // AdamW only: 1e-8
} gr_setting;

GR_API gr_status gr_optimizer_set(gr_optimizer *optimizer, gr_setting setting, double value);

// Updates each parameter that has received a gradient since it was last zeroed, and leaves the
// gradients as they are. After a failure or a bad index it changes nothing.
GR_API gr_status gr_optimizer_step(gr_optimizer *optimizer);
