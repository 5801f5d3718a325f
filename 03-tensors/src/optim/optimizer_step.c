// A step: decides on the device whether it may go ahead, and then moves all parameters or none.
#include "autograd/tape.h"
#include "ops/formula.h"
#include "optim/optimizer.h"

#include <string.h>

gr_tensor *gr_if_going(gr_tensor *go, gr_tensor *value, double idle) {
    return gr_map(GR_MAP_SELECT, go, value, gr_constant(go, idle));
}

gr_tensor *gr_gradient_of(const gr_parameter *parameter) {
    const gr_node *node = parameter->tensor->node;
    return node && node->has_grad ? node->grad : NULL;
}

// Readies the state of the parameters that have a gradient, and returns a 1 in each one's slot.
static gr_tensor *choose_parameters(gr_optimizer *optimizer) {
    const gr_module *module = optimizer->module;
    if (!gr_extend_state(optimizer))
        return NULL;
    memset(optimizer->stepping, 0, (size_t)optimizer->slots * gr_element_size(module->dtype));
    for (size_t i = 0; i < module->count; i++) {
        const gr_parameter *parameter = &module->parameters[i];
        gr_moments *moments = &optimizer->moments[i];
        if (!parameter->tensor->node) // frozen
            gr_reset_moments(optimizer, moments);
        if (!gr_gradient_of(parameter))
            continue;
        moments->are_new =
            gr_create_moments(moments, optimizer->rule->moment_count(optimizer), parameter->tensor);
        gr_store_real(optimizer->stepping, module->dtype, moments->slot, 1);
    }
    return gr_from(module->context, module->dtype, GR_SHAPE(optimizer->slots), optimizer->stepping);
}

// A transaction holds its temporaries to its end, so the parameters take turns in one as large as
// the largest. NULL where the back end only records: there a temporary takes no memory.
static gr_tensor *make_scratch(const gr_module *module) {
    if (module->context->backend->ops->run_together)
        return NULL;
    int64_t most = 0;
    for (size_t i = 0; i < module->count; i++) {
        int64_t count = gr_count(gr_gradient_of(&module->parameters[i]));
        most = count > most ? count : most;
    }
    return gr_empty(module->context, module->dtype, GR_SHAPE(most));
}

static gr_tensor *scratch_like(gr_tensor *scratch, const gr_tensor *like) {
    if (!scratch)
        return gr_empty_like(like);
    return gr_view_reshape(gr_view_slice(scratch, 0, 0, gr_count(like), 1), like->view.shape);
}

static void update_parameters(gr_optimizer *optimizer, gr_tensor *stepping, gr_tensor *go,
                              gr_gradient_check check) {
    const gr_module *module = optimizer->module;
    const gr_update_rule *rule = optimizer->rule;
    gr_tensor *coefficients[GR_MAX_COEFFICIENTS] = {0};
    rule->prepare(optimizer, mul(stepping, go), coefficients);

    gr_tensor *grads = make_scratch(module),
              *works = rule->needs_work ? make_scratch(module) : NULL;
    for (size_t i = 0; i < module->count; i++) {
        gr_tensor *p = module->parameters[i].tensor, *raw = gr_gradient_of(&module->parameters[i]);
        if (!raw)
            continue;
        // A coefficient of 0 would not silence an infinite gradient: 0 · ∞ is NaN.
        gr_tensor *grad = scratch_like(grads, p);
        if (check.factor) {
            gr_map_into(grad, GR_MAP_DIV, raw, check.divisor);
            raw = gr_map_into(grad, GR_MAP_MUL, grad, check.factor);
        }
        gr_map_into(grad, GR_MAP_SELECT, go, raw, gr_constant(go, 0));

        const gr_moments *moments = &optimizer->moments[i];
        gr_tensor *own[GR_MAX_COEFFICIENTS] = {0};
        for (int n = 0; n < GR_MAX_COEFFICIENTS; n++)
            own[n] = gr_view_element(coefficients[n], moments->slot);
        rule->update(optimizer, own, p, grad, moments,
                     rule->needs_work ? scratch_like(works, p) : NULL);
        gr_renew_cast(p);
    }
}

// 1 if the step may go ahead, and otherwise 0.
static gr_tensor *decide(gr_optimizer *optimizer, gr_tensor *spoiled) {
    if (gr_may_have_overflowed(optimizer->module))
        return gr_skip_overflow(optimizer, spoiled);
    gr_fault_if_spoiled(spoiled);
    return gr_no_fault_yet(optimizer->module->context, optimizer->module->dtype);
}

gr_status gr_optimizer_step(gr_optimizer *optimizer) {
    if (!optimizer)
        return GR_INVALID;
    gr_call call = GR_CALL_ON(optimizer->module->context);
    if (!gr_enter(&call))
        return gr_call_status(&call);

    gr_scope scope = gr_scope_begin(call.context);
    gr_tensor *stepping = choose_parameters(optimizer);
    gr_gradient_check check = gr_check_gradient(optimizer);
    gr_begin_transaction(call.context);
    gr_tensor *go = decide(optimizer, check.spoiled);
    if (gr_ok(call.context))
        update_parameters(optimizer, stepping, go, check);
    gr_commit_transaction(call.context);
    gr_scope_end(scope);

    bool stepped = gr_flush(call.context);
    optimizer->scale_was_used &= !stepped;
    for (size_t i = 0; i < optimizer->count; i++) {
        if (!stepped && optimizer->moments[i].are_new)
            gr_release_moments(&optimizer->moments[i]);
        optimizer->moments[i].are_new = false;
    }
    return gr_leave_status(&call);
}
