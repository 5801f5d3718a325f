// What the optimizers share. Each one is a gr_update_rule.
//
// A step never asks the device whether it may go ahead. It is handed `go`, a tensor that holds 1 or
// 0, and with 0 its coefficients become those of a step that changes nothing.
#pragma once

#include "nn/module.h"

#include <gradus/optimizer.h>

enum { GR_SETTING_COUNT = GR_EPSILON + 1, GR_MAX_MOMENTS = 2, GR_MAX_COEFFICIENTS = 8 };

// Running averages of one parameter's gradient, made when its first gradient comes.
typedef struct gr_moments {
    gr_tensor *of[GR_MAX_MOMENTS];
} gr_moments;

typedef struct gr_update_rule {
    const char *name;
    int settings; // it has the first so many of gr_setting
    int (*moment_count)(const gr_optimizer *optimizer);
    // Computes this step's one-element coefficients, once for all parameters.
    void (*prepare)(gr_optimizer *optimizer, gr_tensor *go, gr_tensor **coefficients);
    void (*update)(const gr_optimizer *optimizer, gr_tensor *const *coefficients,
                   gr_tensor *parameter, gr_tensor *grad, const gr_moments *moments);
} gr_update_rule;

struct gr_optimizer {
    gr_owned owned;
    gr_module *module;
    const gr_update_rule *rule;
    double settings[GR_SETTING_COUNT];
    gr_tensor *learning_rate; // on the device, since it changes from step to step
    gr_moments of_ones;       // the moments of a gradient that is always 1: AdamW's corrections
    gr_moments *moments;      // by the parameter's number
    size_t count, capacity;
};

gr_optimizer *gr_optimizer_create(gr_call call, gr_module *module, const gr_update_rule *rule,
                                  const double *settings);

// `value` if the step goes ahead, otherwise `idle`.
gr_tensor *gr_if_going(gr_tensor *go, gr_tensor *value, double idle);
