// AdamW: each weight steps by its gradient's running mean over its running size.
//   m += (1 − β₁)(grad − m)        v += (1 − β₂)(grad² − v)
//   p  = p · (1 − rate · decay) − rate · (m / c₁) / (√(v / c₂) + ε)
//
// The averages start at 0, so after t steps they are too small by the factor c = 1 − βᵗ. That is
// what the same average makes of a gradient that is always 1, and computing it so needs neither a
// power nor a step count on the host.
#include "ops/formula.h"
#include "optim/optimizer.h"

enum { MEAN_RATE, SQUARE_RATE, SQUARE_KEPT, SHRINK, MINUS_STEP, EPSILON };

static int moment_count(const gr_optimizer *optimizer) {
    (void)optimizer;
    return 2;
}

// average += rate · (sample − average). `work` is overwritten.
static void move_towards(gr_tensor *average, gr_tensor *sample, gr_tensor *rate, gr_tensor *work) {
    gr_map_into(average, GR_MAP_MUL_ADD, gr_map_into(work, GR_MAP_SUB, sample, average), rate,
                average);
}

static gr_tensor *correction(const gr_optimizer *optimizer, int moment) {
    return gr_view_reshape(gr_view_slice(optimizer->corrections, 0, moment, 1, 1),
                           GR_SHAPE(optimizer->slots));
}

// Each coefficient as it is before the corrections.
static void turn_dials(const double *settings, double *dials) {
    dials[MEAN_RATE] = 1 - settings[GR_MOMENTUM];
    dials[SQUARE_RATE] = 1 - settings[GR_BETA2];
    dials[SQUARE_KEPT] = settings[GR_BETA2];
    dials[SHRINK] = 1 - settings[GR_LEARNING_RATE] * settings[GR_WEIGHT_DECAY];
    dials[MINUS_STEP] = -settings[GR_LEARNING_RATE];
    dials[EPSILON] = settings[GR_EPSILON];
}

static void prepare(gr_optimizer *optimizer, gr_tensor *go, gr_tensor **c) {
    gr_tensor *c1 = correction(optimizer, 0), *c2 = correction(optimizer, 1);
    gr_tensor *one = gr_constant(go, 1);
    c[MEAN_RATE] = gr_if_going(go, gr_dial(optimizer, MEAN_RATE), 0);
    c[SQUARE_RATE] = gr_if_going(go, gr_dial(optimizer, SQUARE_RATE), 0);
    c[SQUARE_KEPT] = gr_if_going(go, gr_dial(optimizer, SQUARE_KEPT), 1);
    c[SHRINK] = gr_if_going(go, gr_dial(optimizer, SHRINK), 1);
    move_towards(c1, one, c[MEAN_RATE], gr_empty_like(go));
    move_towards(c2, one, c[SQUARE_RATE], gr_empty_like(go));

    // Multiplying above and below by √c₂ takes both corrections out of the loop over weights.
    gr_tensor *root = gr_map(GR_MAP_SQRT, c2);
    c[MINUS_STEP] = gr_if_going(go, divide(mul(gr_dial(optimizer, MINUS_STEP), root), c1), 0);
    c[EPSILON] = gr_if_going(go, mul(gr_dial(optimizer, EPSILON), root), 1);
}

static void update(const gr_optimizer *optimizer, gr_tensor *const *c, gr_tensor *p,
                   gr_tensor *grad, const gr_moments *moments, gr_tensor *work) {
    (void)optimizer;
    gr_tensor *m = moments->of[0], *v = moments->of[1];
    move_towards(m, grad, c[MEAN_RATE], work);
    // Not by way of grad² − v: once a square has overflowed, that would be ∞ − ∞.
    gr_map_into(v, GR_MAP_MUL, v, c[SQUARE_KEPT]);
    gr_map_into(v, GR_MAP_MUL_ADD, gr_map_into(work, GR_MAP_MUL, grad, c[SQUARE_RATE]), grad, v);

    gr_map_into(work, GR_MAP_SQRT, v);
    gr_map_into(work, GR_MAP_ADD, work, c[EPSILON]);
    gr_map_into(work, GR_MAP_DIV, m, work);
    gr_map_into(p, GR_MAP_MUL, p, c[SHRINK]);
    gr_map_into(p, GR_MAP_MUL_ADD, work, c[MINUS_STEP], p);
}

gr_optimizer *gr_adamw(gr_module *module, double learning_rate) {
    static const gr_update_rule rule = {"AdamW", GR_SETTING_COUNT, moment_count,      turn_dials,
                                        prepare, update,           .needs_work = true};
    const double settings[] = {[GR_LEARNING_RATE] = learning_rate,
                               [GR_WEIGHT_DECAY] = 0.01,
                               [GR_MOMENTUM] = 0.9,
                               [GR_BETA2] = 0.999,
                               [GR_EPSILON] = 1e-8};
    return gr_optimizer_create(GR_CALL_ON(gr_module_context(module)), module, &rule, settings);
}
