// What the optimizers share. Each one is a gr_update_rule.
//
// A step never asks the device whether it may go ahead. It is handed `go`, a tensor of ones and
// zeros, and where that is 0 its coefficients become those of a step that changes nothing.
#pragma once

#include "nn/module.h"

#include <gradus/optimizer.h>

enum { GR_SETTING_COUNT = GR_EPSILON + 1, GR_MAX_MOMENTS = 2, GR_MAX_COEFFICIENTS = 8 };

// The dials are the settings as a step reads them: numbers on the device, where a replay finds
// their present values. All but the last are the rule's.
enum { GR_DIAL_CLIP_NORM = 7, GR_DIAL_COUNT };

// One parameter's state.
typedef struct gr_moments {
    gr_tensor *of[GR_MAX_MOMENTS]; // running averages of its gradient, made when the first comes
    int64_t slot;                  // its place in the vectors that hold a number for each parameter
    bool are_new;                  // made by the step that is under way
} gr_moments;

typedef struct gr_update_rule {
    const char *name;
    int settings; // it has the first so many of gr_setting
    int (*moment_count)(const gr_optimizer *optimizer);
    void (*turn_dials)(const double *settings, double *dials);
    // Computes this step's coefficients for all parameters at once: each is a vector like `go`,
    // or NULL if it is not needed.
    void (*prepare)(gr_optimizer *optimizer, gr_tensor *go, gr_tensor **coefficients);
    // Here the coefficients are the parameter's own, and `grad` may be overwritten. So may `work`,
    // which is as large, if the rule needs it.
    void (*update)(const gr_optimizer *optimizer, gr_tensor *const *coefficients,
                   gr_tensor *parameter, gr_tensor *grad, const gr_moments *moments,
                   gr_tensor *work);
    bool needs_work;
} gr_update_rule;

struct gr_optimizer {
    gr_owned owned;
    gr_module *module;
    const gr_update_rule *rule;
    double settings[GR_SETTING_COUNT];
    gr_tensor *dials;

    gr_moments *moments; // by the parameter's number
    size_t count, capacity;

    int64_t slots;
    gr_tensor *corrections; // [GR_MAX_MOMENTS, slots]: the moments of a gradient that is always 1
    void *stepping; // by slot, in the module's type: 1 if the parameter has a gradient in this step

    gr_tensor *skipped_steps;
    gr_tensor *loss_scale, *good_steps; // NULL until a loss is scaled
    bool scale_was_used;                // since the last step
};

// ---- optimizer.c

gr_optimizer *gr_optimizer_create(gr_call call, gr_module *module, const gr_update_rule *rule,
                                  const double *settings);

bool gr_check_setting(const gr_optimizer *optimizer, gr_setting setting, double value);

// The scalar that is dial number `dial`.
gr_tensor *gr_dial(const gr_optimizer *optimizer, int dial);

// Whether the step must do the work of a setting that is off at 0. One that is being captured does
// it all, since any setting may change before a replay.
bool gr_may_apply(const gr_optimizer *optimizer, gr_setting setting);

// ---- optimizer_step.c

// NULL if the parameter has none.
gr_tensor *gr_gradient_of(const gr_parameter *parameter);

// `value` where the step goes ahead, elsewhere `idle`.
gr_tensor *gr_if_going(gr_tensor *go, gr_tensor *value, double idle);

// ---- optimizer_state.c

// Gives a slot to each parameter that the module has gained.
bool gr_extend_state(gr_optimizer *optimizer);

// A tensor full of `value` that outlives the scope. A step that is being captured cannot make one.
gr_tensor *gr_new_state(const gr_tensor *like, double value);

// The corrections of one parameter, as a view of shape [GR_MAX_MOMENTS, 1].
gr_tensor *gr_corrections_of(const gr_optimizer *optimizer, const gr_moments *moments);

// Makes those that are missing, and returns whether the parameter had none.
bool gr_create_moments(gr_moments *moments, int count, const gr_tensor *parameter);
void gr_release_moments(gr_moments *moments);

// Makes the parameter's next step its first.
void gr_reset_moments(const gr_optimizer *optimizer, gr_moments *moments);

// ---- gradient_length.c

// Scalars on the device.
typedef struct gr_gradient_check {
    gr_tensor *spoiled;          // 0 if the whole gradient is finite, and otherwise NaN
    gr_tensor *divisor, *factor; // clipping is grad / divisor · factor; NULL if it is off
} gr_gradient_check;

gr_gradient_check gr_check_gradient(const gr_optimizer *optimizer);

// ---- loss_scale.c

// Whether a backward pass with a scaled loss has added to a gradient.
bool gr_may_have_overflowed(const gr_module *module);

// For such a gradient: adapts the scale, and returns 1 if the step may go ahead and 0 if not.
gr_tensor *gr_skip_overflow(gr_optimizer *optimizer, gr_tensor *spoiled);
