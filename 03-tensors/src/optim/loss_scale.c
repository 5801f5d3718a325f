// Loss scaling: finds, on the device, the largest scale at which f16 gradients do not overflow.
#include "autograd/tape.h"
#include "ops/formula.h"
#include "optim/optimizer.h"

#include <gradus/autograd.h>
#include <gradus/ops.h>

enum { FIRST_SCALE = 65536, STEPS_TO_DOUBLE = 2000 };
static const double least_scale = 0x1p-24, most_scale = 0x1p40;

static void create_loss_scale(gr_optimizer *optimizer) {
    if (!optimizer->loss_scale)
        optimizer->loss_scale = gr_new_state(optimizer->skipped_steps, FIRST_SCALE);
    if (!optimizer->good_steps)
        optimizer->good_steps = gr_new_state(optimizer->skipped_steps, 0);
}

// Takes each leaf that the tape reaches from `last` into the scaled units, or out of them.
static void rescale_leaves(const gr_node *last, gr_tensor *scale, bool into) {
    for (const gr_node *node = last; node; node = node->earlier) {
        for (int i = 0; i < node->input_count; i++) {
            gr_node *leaf = node->inputs[i];
            if (!leaf || !leaf->leaf || leaf->scaled == into)
                continue;
            leaf->scaled = into;
            if (!leaf->has_grad)
                continue;
            gr_scope scope = gr_scope_begin(leaf->context);
            gr_tensor *grad = gr_widen(leaf->grad);
            gr_map_into(leaf->grad, into ? GR_MAP_MUL : GR_MAP_DIV, grad,
                        gr_convert(scale, gr_dtype_of(grad)));
            gr_scope_end(scope);
            leaf->may_overflow = true;
        }
    }
}

// gr_backward of loss · scale, for a power of two. The leaves' gradients are scaled only meanwhile.
static void backward_scaled(gr_tensor *loss, gr_tensor *scale) {
    bool recording = gr_record_gradients(loss->context, true);
    gr_tensor *scaled_loss = gr_mul(gr_cast(loss, gr_dtype_of(scale)), scale);
    gr_record_gradients(loss->context, recording);
    if (!scaled_loss)
        return;
    rescale_leaves(scaled_loss->node, scale, true);
    gr_backward(scaled_loss);
    rescale_leaves(scaled_loss->node, scale, false);
}

gr_status gr_optimizer_backward(gr_optimizer *optimizer, gr_tensor *loss) {
    if (!optimizer)
        return GR_INVALID;
    gr_call call = GR_CALL(loss);
    call.context = optimizer->module->context;
    if (!gr_enter(&call))
        return gr_call_status(&call);
    if (loss->node && loss->node->uses_f16) {
        create_loss_scale(optimizer);
        backward_scaled(loss, optimizer->loss_scale);
        optimizer->scale_was_used = true;
    } else {
        gr_backward(loss);
    }
    return gr_leave_status(&call);
}

double gr_optimizer_loss_scale(gr_optimizer *optimizer) {
    return optimizer && optimizer->loss_scale ? gr_item(optimizer->loss_scale) : 1;
}

int64_t gr_optimizer_skipped_steps(gr_optimizer *optimizer) {
    double count = optimizer ? gr_item(optimizer->skipped_steps) : 0;
    return count > 0 ? (int64_t)count : 0; // NaN after a failure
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

bool gr_may_have_overflowed(const gr_module *module) {
    for (size_t i = 0; i < module->count; i++)
        if (gr_gradient_of(&module->parameters[i]) &&
            module->parameters[i].tensor->node->may_overflow)
            return true;
    return false;
}

gr_tensor *gr_skip_overflow(gr_optimizer *optimizer, gr_tensor *spoiled) {
    // At the least scale, the scale is not to blame.
    if (optimizer->scale_was_used)
        gr_fault_if_spoiled(gr_if_going(
            gr_map_with(GR_MAP_LESS_EQUAL, optimizer->loss_scale, least_scale), spoiled, 0));
    gr_tensor *go = gr_no_fault_yet(optimizer->module->context, optimizer->module->dtype);
    gr_tensor *finite = gr_map_with(GR_MAP_EQUAL, spoiled, 0), *steps = mul(go, finite);
    if (optimizer->scale_was_used)
        adapt_loss_scale(optimizer, go, finite);
    gr_map_into(optimizer->skipped_steps, GR_MAP_ADD, optimizer->skipped_steps, sub(go, steps));
    return steps;
}
