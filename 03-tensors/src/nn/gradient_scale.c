// Loss scaling and clipping. Both look at the length of the whole gradient, and neither brings it
// to the host.
#include "autograd/formula.h"
#include "autograd/tape.h"
#include "nn/optimizer.h"

#include <gradus/autograd.h>

#include <math.h>

enum { FIRST_SCALE = 65536, STEPS_TO_DOUBLE = 2000 };
static const double least_scale = 0x1p-24, most_scale = 0x1p40;

void gr_create_loss_scale(gr_optimizer *optimizer) {
    if (!optimizer->loss_scale)
        optimizer->loss_scale = gr_new_state(optimizer->learning_rate, FIRST_SCALE);
    if (!optimizer->good_steps)
        optimizer->good_steps = gr_new_state(optimizer->learning_rate, 0);
}

gr_status gr_optimizer_backward(gr_optimizer *optimizer, gr_tensor *loss) {
    if (!optimizer)
        return GR_INVALID;
    gr_call call = GR_CALL(loss);
    call.context = optimizer->module->context;
    if (!gr_enter(&call))
        return gr_call_status(&call);
    if (loss->node && loss->node->uses_f16) {
        gr_create_loss_scale(optimizer);
        gr_backward_scaled(loss, optimizer->loss_scale);
        optimizer->scale_was_used = true;
    } else {
        gr_backward(loss);
    }
    return gr_leave_status(&call);
}

double gr_optimizer_loss_scale(gr_optimizer *optimizer) {
    return optimizer && optimizer->loss_scale ? gr_item(optimizer->loss_scale) : 1;
}

static gr_tensor *gradient_length(const gr_optimizer *optimizer) {
    const gr_module *module = optimizer->module;
    gr_tensor *total = gr_fill(gr_empty_like(optimizer->learning_rate), 0);
    for (size_t i = 0; i < module->count; i++) {
        gr_tensor *grad = gr_gradient_of(&module->parameters[i]);
        if (!grad)
            continue;
        gr_scope scope = gr_scope_begin(module->context);
        gr_map_into(total, GR_MAP_ADD, total, gr_sum_to_shape(mul(grad, grad), GR_SCALAR));
        gr_scope_end(scope);
    }
    return gr_map(GR_MAP_SQRT, total);
}

// Halves the scale after an overflow, and doubles it after a long run without one.
static void adapt_loss_scale(gr_optimizer *optimizer, gr_tensor *go, gr_tensor *finite) {
    gr_tensor *scale = optimizer->loss_scale;
    gr_tensor *run = mul(gr_map_with(GR_MAP_ADD, optimizer->good_steps, 1), finite);
    gr_tensor *too_short = gr_map_with(GR_MAP_LESS, run, STEPS_TO_DOUBLE);
    gr_tensor *change = gr_if_going(finite, gr_affine_map(too_short, -1, 2), 0.5);
    gr_tensor *next = gr_map_with(GR_MAP_MAX, mul(scale, change), least_scale);
    gr_map_into(scale, GR_MAP_SELECT, go, gr_map_with(GR_MAP_MIN, next, most_scale), scale);
    gr_map_into(optimizer->good_steps, GR_MAP_SELECT, go, mul(run, too_short),
                optimizer->good_steps);
}

static bool may_have_overflowed(const gr_module *module) {
    for (size_t i = 0; i < module->count; i++)
        if (gr_gradient_of(&module->parameters[i]) &&
            module->parameters[i].tensor->node->may_overflow)
            return true;
    return false;
}

gr_tensor *gr_gradient_factor(gr_optimizer *optimizer, gr_tensor **go) {
    double clip = optimizer->settings[GR_CLIP_NORM];
    bool guarded = may_have_overflowed(optimizer->module);
    gr_tensor *length = clip > 0 || guarded ? gradient_length(optimizer) : NULL;
    if (guarded) {
        gr_tensor *finite = gr_map_with(GR_MAP_LESS, length, INFINITY); // false of a NaN too
        if (optimizer->scale_was_used)
            adapt_loss_scale(optimizer, *go, finite);
        *go = mul(*go, finite);
    }
    optimizer->scale_was_used = false;
    if (clip == 0)
        return NULL;
    gr_tensor *ratio = divide(gr_constant(length, clip), gr_map_with(GR_MAP_ADD, length, 1e-6));
    return gr_map_with(GR_MAP_MIN, ratio, 1);
}
