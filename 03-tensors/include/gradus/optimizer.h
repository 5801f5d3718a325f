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
    GR_CLIP_NORM = 3,    // a longer gradient, over all parameters, is shortened to this; 0 is off
    GR_BETA2 = 4,        // AdamW only: 0.999
    GR_EPSILON = 5,      // AdamW only: 1e-8
} gr_setting;

// It holds from the next step on, also if that is a replay's.
GR_API gr_status gr_optimizer_set(gr_optimizer *optimizer, gr_setting setting, double value);

// The learning rate for step number `step`, counted from 0: it rises evenly to `peak` over `warmup`
// steps, falls along half a cosine to `last` at step `total`, and stays there.
GR_API double gr_warmup_cosine(int64_t step, int64_t warmup, int64_t total, double peak,
                               double last);

// gr_backward, made safe for a loss that was computed under GR_PRECISION_F16. It multiplies such a
// loss by a scale that keeps small gradients from vanishing, and divides the gradients by it again.
// If one has overflowed, the next step changes no weight and halves the scale. The scale starts at
// 65536, doubles after 2000 good steps in a row, and follows this optimizer's parameters only.
// A gradient that is not finite even at the least scale, 2⁻²⁴, is a failure as for any other step.
GR_API gr_status gr_optimizer_backward(gr_optimizer *optimizer, gr_tensor *loss);

// The loss scale, or 1 if none has been used. It waits for the device.
GR_API double gr_optimizer_loss_scale(gr_optimizer *optimizer);

// How many steps this optimizer has skipped because a scaled gradient overflowed, since it was
// created. It waits for the device.
GR_API int64_t gr_optimizer_skipped_steps(gr_optimizer *optimizer);

// Updates each parameter that has received a gradient since it was last zeroed, and leaves the
// gradients as they are. It moves all those parameters and their state, or none.
//
// It moves none after a failure or a bad index, if memory runs out, or if a gradient is infinite or
// NaN. The device finds that last case, so the context fails with GR_NOT_FINITE when it next waits,
// as in gr_item or gr_synchronize, and until then every later step is held back too. Without
// clipping, a gradient whose elements overflow when added up counts as infinite. To go on after any
// of these, call gr_clear_error and zero the gradients.
GR_API gr_status gr_optimizer_step(gr_optimizer *optimizer);
