// Stochastic gradient descent with momentum:
//   velocity = momentum · velocity + grad + decay · p
//   p       -= rate · velocity
#include "optim/optimizer.h"
#include "tensor/compute.h"

enum { MINUS_RATE, MOMENTUM, DECAY };

static int moment_count(const gr_optimizer *optimizer) {
    return gr_may_apply(optimizer, GR_MOMENTUM);
}

static void turn_dials(const double *settings, double *dials) {
    dials[MINUS_RATE] = -settings[GR_LEARNING_RATE];
    dials[MOMENTUM] = settings[GR_MOMENTUM];
    dials[DECAY] = settings[GR_WEIGHT_DECAY];
}

static void prepare(gr_optimizer *optimizer, gr_tensor *go, gr_tensor **c) {
    c[MINUS_RATE] = gr_if_going(go, gr_dial(optimizer, MINUS_RATE), 0);
    if (gr_may_apply(optimizer, GR_MOMENTUM))
        c[MOMENTUM] = gr_if_going(go, gr_dial(optimizer, MOMENTUM), 1);
    if (gr_may_apply(optimizer, GR_WEIGHT_DECAY))
        c[DECAY] = gr_if_going(go, gr_dial(optimizer, DECAY), 0);
}

static void update(const gr_optimizer *optimizer, gr_tensor *const *c, gr_tensor *p,
                   gr_tensor *grad, const gr_moments *moments, gr_tensor *work) {
    (void)optimizer, (void)work;
    gr_tensor *direction = grad, *velocity = moments->of[0];
    if (c[DECAY])
        gr_map_into(grad, GR_MAP_MUL_ADD, p, c[DECAY], grad);
    if (p->context->backend->capturing) { // the velocity must rest while the momentum is 0
        gr_map_into(grad, GR_MAP_MUL_ADD, velocity, c[MOMENTUM], grad);
        gr_map_into(velocity, GR_MAP_SELECT, c[MOMENTUM], grad, velocity);
    } else if (c[MOMENTUM]) {
        direction = gr_map_into(velocity, GR_MAP_MUL_ADD, velocity, c[MOMENTUM], grad);
    }
    gr_map_into(p, GR_MAP_MUL_ADD, direction, c[MINUS_RATE], p);
}

gr_optimizer *gr_sgd(gr_module *module, double learning_rate, double momentum) {
    static const gr_update_rule rule = {"SGD",   GR_CLIP_NORM + 1, moment_count,       turn_dials,
                                        prepare, update,           .needs_work = false};
    const double settings[GR_SETTING_COUNT] = {
        [GR_LEARNING_RATE] = learning_rate, [GR_MOMENTUM] = momentum};
    return gr_optimizer_create(GR_CALL_ON(gr_module_context(module)), module, &rule, settings);
}
