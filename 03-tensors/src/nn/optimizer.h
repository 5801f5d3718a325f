// What the optimizers share. Each one is a gr_update_rule.
//
// A step never asks the device whether it may go ahead. It is handed `go`, a tensor of ones and
// zeros, and where that is 0 its coefficients become those of a step that changes nothing.
#pragma once

#include "nn/module.h"

#include <gradus/optimizer.h>

enum { GR_SETTING_COUNT = GR_EPSILON + 1, GR_MAX_MOMENTS = 2, GR_MAX_COEFFICIENTS = 8 };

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
    // Computes this step's coefficients for all parameters at once: each is a vector like `go`.
    void (*prepare)(gr_optimizer *optimizer, gr_tensor *go, gr_tensor **coefficients);
    // Here the coefficients are the parameter's own, and `grad` may be overwritten.
    void (*update)(const gr_optimizer *optimizer, gr_tensor *const *coefficients,
                   gr_tensor *parameter, gr_tensor *grad, const gr_moments *moments);
} gr_update_rule;

struct gr_optimizer {
    gr_owned owned;
    gr_module *module;
    const gr_update_rule *rule;
    double settings[GR_SETTING_COUNT];
    gr_tensor *learning_rate; // on the device, since it changes from step to step

    gr_moments *moments; // by the parameter's number
    size_t count, capacity;

    int64_t slots;
    gr_tensor *corrections; // [GR_MAX_MOMENTS, slots]: the moments of a gradient that is always 1
    uint8_t *stepping;      // by slot: whether the parameter has a gradient in this step

    gr_tensor *loss_scale, *good_steps; // NULL until a loss is scaled
    bool scale_was_used;                // since the last step
};

// ---- optimizer.c

gr_optimizer *gr_optimizer_create(gr_call call, gr_module *module, const gr_update_rule *rule,
                                  const double *settings);

bool gr_check_setting(const gr_optimizer *optimizer, gr_setting setting, double value);

// Makes the module's optimizers forget every parameter, after which they may be renumbered.
void gr_restart_optimizers(gr_module *module);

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

// ---- gradient_scale.c

void gr_create_loss_scale(gr_optimizer *optimizer);

// What to multiply each gradient by, or NULL for 1. An overflow turns the scalar `*go` to 0.
gr_tensor *gr_gradient_factor(gr_optimizer *optimizer, gr_tensor **go);
