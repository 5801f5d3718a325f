// An optimizer's settings, and its walk over the parameters.
#include "nn/optimizer.h"

#include "autograd/tape.h"
#include "base/alloc.h"

#include <math.h>
#include <string.h>

static const struct {
    const char *name, *range;
    double least, below;
} settings_table[GR_SETTING_COUNT] = {
    [GR_LEARNING_RATE] = {"the learning rate", "finite and at least 0", 0, INFINITY},
    [GR_WEIGHT_DECAY] = {"the weight decay", "finite and at least 0", 0, INFINITY},
    [GR_MOMENTUM] = {"the momentum", "at least 0 and below 1", 0, 1},
    [GR_CLIP_NORM] = {"the clipping norm", "finite and at least 0", 0, INFINITY},
    [GR_BETA2] = {"beta2", "at least 0 and below 1", 0, 1},
    [GR_EPSILON] = {"epsilon", "finite and at least 1e-30", 1e-30, INFINITY},
};

static void destroy_optimizer(gr_owned *owned) {
    gr_optimizer *optimizer = (gr_optimizer *)owned;
    for (size_t i = 0; i < optimizer->count; i++)
        gr_release_moments(&optimizer->moments[i]);
    gr_release(optimizer->corrections);
    gr_release(optimizer->loss_scale);
    gr_release(optimizer->good_steps);
    gr_release(optimizer->learning_rate);
    gr_free(optimizer->stepping);
    gr_free(optimizer->moments);
    gr_free(optimizer);
}

void gr_restart_optimizers(gr_module *module) {
    for (gr_owned *part = module->parts; part; part = part->next) {
        if (part->destroy != destroy_optimizer)
            continue;
        gr_optimizer *optimizer = (gr_optimizer *)part;
        while (optimizer->count > 0)
            gr_release_moments(&optimizer->moments[--optimizer->count]);
        gr_release(optimizer->corrections);
        optimizer->corrections = NULL;
        optimizer->slots = 0;
    }
}

void gr_optimizer_destroy(gr_optimizer *optimizer) {
    if (optimizer)
        gr_disown(&optimizer->owned);
}

gr_optimizer *gr_optimizer_create(gr_call call, gr_module *module, const gr_update_rule *rule,
                                  const double *settings) {
    if (!gr_enter(&call))
        return NULL;
    if (module->dtype != GR_F32 && module->dtype != GR_F64)
        gr_refuse(call.context, "%s parameters would lose small updates; train them in f32",
                  gr_element_name(module->dtype));
    gr_optimizer *optimizer = gr_module_part(module, sizeof *optimizer);
    if (optimizer) {
        optimizer->owned.destroy = destroy_optimizer;
        optimizer->module = module;
        optimizer->rule = rule;
        optimizer->learning_rate = gr_keep(gr_empty(call.context, module->dtype, GR_SCALAR));
        for (int i = 0; i < rule->settings; i++)
            gr_optimizer_set(optimizer, (gr_setting)i, settings[i]);
    }
    if (gr_leave_status(&call) == GR_OK)
        return optimizer;
    gr_optimizer_destroy(optimizer);
    return NULL;
}

bool gr_check_setting(const gr_optimizer *optimizer, gr_setting setting, double value) {
    gr_error *error = &optimizer->module->context->error;
    const char *name = settings_table[setting].name;
    if ((int)setting >= optimizer->rule->settings)
        return gr_fail(error, GR_INVALID, "%s has no %s", optimizer->rule->name, name);
    if (!(value >= settings_table[setting].least && value < settings_table[setting].below))
        return gr_fail(error, GR_INVALID, "%s must be %s, not %g", name,
                       settings_table[setting].range, value);
    return true;
}

static void set(gr_optimizer *optimizer, gr_setting setting, double value) {
    optimizer->settings[setting] = value;
    // An upload, since a fill would bake the value into an instruction.
    if (setting == GR_LEARNING_RATE && optimizer->module->dtype == GR_F64)
        gr_write(optimizer->learning_rate, &value, sizeof value);
    else if (setting == GR_LEARNING_RATE)
        gr_write(optimizer->learning_rate, &(float){(float)value}, sizeof(float));
}

gr_status gr_optimizer_set(gr_optimizer *optimizer, gr_setting setting, double value) {
    if (!optimizer)
        return GR_INVALID;
    gr_call call = GR_CALL_ON(optimizer->module->context);
    if (!gr_enter(&call))
        return gr_call_status(&call);
    if ((unsigned)setting >= GR_SETTING_COUNT)
        gr_refuse(call.context, "%d is not a setting", (int)setting);
    else if (gr_check_setting(optimizer, setting, value))
        set(optimizer, setting, value);
    return gr_leave_status(&call);
}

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
    memset(optimizer->stepping, 0, (size_t)optimizer->slots);
    for (size_t i = 0; i < module->count; i++) {
        const gr_parameter *parameter = &module->parameters[i];
        gr_moments *moments = &optimizer->moments[i];
        if (!parameter->tensor->node) // frozen
            gr_reset_moments(optimizer, moments);
        if (!gr_gradient_of(parameter))
            continue;
        moments->are_new =
            gr_create_moments(moments, optimizer->rule->moment_count(optimizer), parameter->tensor);
        optimizer->stepping[moments->slot] = 1;
    }
    return gr_convert(
        gr_from(module->context, GR_U8, GR_SHAPE(optimizer->slots), optimizer->stepping),
        module->dtype);
}

static void update_parameter(const gr_optimizer *optimizer, size_t number, gr_tensor *grad,
                             gr_tensor *const *coefficients) {
    const gr_moments *moments = &optimizer->moments[number];
    gr_tensor *own[GR_MAX_COEFFICIENTS] = {0};
    for (int i = 0; i < GR_MAX_COEFFICIENTS && coefficients[i]; i++)
        own[i] = gr_view_reshape(gr_view_slice(coefficients[i], 0, moments->slot, 1, 1), GR_SCALAR);
    optimizer->rule->update(optimizer, own, optimizer->module->parameters[number].tensor, grad,
                            moments);
}

gr_status gr_optimizer_step(gr_optimizer *optimizer) {
    if (!optimizer)
        return GR_INVALID;
    const gr_module *module = optimizer->module;
    gr_call call = GR_CALL_ON(module->context);
    if (!gr_enter(&call))
        return gr_call_status(&call);

    gr_tensor *stepping = choose_parameters(optimizer);
    gr_tensor *go = gr_indices_were_good(call.context, module->dtype);
    gr_tensor *factor = gr_gradient_factor(optimizer, &go);
    gr_tensor *coefficients[GR_MAX_COEFFICIENTS] = {0};
    optimizer->rule->prepare(optimizer, gr_map(GR_MAP_MUL, stepping, go), coefficients);

    for (size_t i = 0; i < module->count && gr_ok(call.context); i++) {
        gr_tensor *grad = gr_gradient_of(&module->parameters[i]);
        if (!grad)
            continue;
        gr_scope scope = gr_scope_begin(call.context);
        // A coefficient of 0 would not silence an infinite gradient: 0 · ∞ is NaN.
        grad = gr_if_going(go, factor ? gr_map(GR_MAP_MUL, grad, factor) : grad, 0);
        update_parameter(optimizer, i, grad, coefficients);
        gr_scope_end(scope);
    }
    bool stepped = gr_flush(call.context);
    for (size_t i = 0; i < optimizer->count; i++) {
        if (!stepped && optimizer->moments[i].are_new)
            gr_release_moments(&optimizer->moments[i]);
        optimizer->moments[i].are_new = false;
    }
    return gr_leave_status(&call);
}
