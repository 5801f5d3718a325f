// An optimizer's life and its settings.
#include "optim/optimizer.h"

#include "base/alloc.h"

#include <math.h>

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
    gr_release(optimizer->skipped_steps);
    gr_release(optimizer->dials);
    gr_free(optimizer->stepping);
    gr_free(optimizer->moments);
    gr_free(optimizer);
}

static void restart_optimizers(gr_module *module) {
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
        gr_destroy_in(optimizer->module->context, &optimizer->owned);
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
        module->restart_optimizers = restart_optimizers;
        optimizer->module = module;
        optimizer->rule = rule;
        optimizer->dials = gr_keep(gr_empty(call.context, module->dtype, GR_SHAPE(GR_DIAL_COUNT)));
        optimizer->skipped_steps =
            gr_keep(gr_from(call.context, module->dtype, GR_SCALAR, &(double){0}));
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
    double clip = optimizer->settings[GR_CLIP_NORM], stored[GR_DIAL_COUNT];
    double dials[GR_DIAL_COUNT] = {[GR_DIAL_CLIP_NORM] = clip > 0 ? clip : INFINITY};
    optimizer->rule->turn_dials(optimizer->settings, dials);
    gr_dtype dtype = optimizer->module->dtype;
    for (int i = 0; i < GR_DIAL_COUNT; i++)
        gr_store_real(stored, dtype, i, dials[i]);
    // An upload, since a fill would bake the values into an instruction.
    gr_write(optimizer->dials, stored, GR_DIAL_COUNT * gr_element_size(dtype));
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

gr_tensor *gr_dial(const gr_optimizer *optimizer, int dial) {
    return gr_view_element(optimizer->dials, dial);
}

bool gr_may_apply(const gr_optimizer *optimizer, gr_setting setting) {
    return optimizer->settings[setting] > 0 || optimizer->module->context->backend->capturing;
}
