// Stochastic gradient descent with momentum:
//   velocity = momentum · velocity + grad + decay · p
//   p       -= rate · velocity
#include "nn/optimizer.h"
#include "tensor/compute.h"

enum { MINUS_RATE, MOMENTUM, DECAY };

static int moment_count(const gr_optimizer *optimizer) {
    return optimizer->settings[GR_MOMENTUM] > 0;
}

static void prepare(gr_optimizer *optimizer, gr_tensor *go, gr_tensor **c) {
    c[MINUS_RATE] = gr_if_going(go, gr_map(GR_MAP_NEGATE, optimizer->learning_rate), 0);
    c[MOMENTUM] = gr_if_going(go, gr_constant(go, optimizer->settings[GR_MOMENTUM]), 1);
    c[DECAY] = gr_if_going(go, gr_constant(go, optimizer->settings[GR_WEIGHT_DECAY]), 0);
}

static void update(const gr_optimizer *optimizer, gr_tensor *const *c, gr_tensor *p,
                   gr_tensor *grad, const gr_moments *moments) {
    gr_tensor *direction = grad, *velocity = moments->of[0];
    if (optimizer->settings[GR_WEIGHT_DECAY] > 0)
        direction = gr_map_into(grad, GR_MAP_MUL_ADD, p, c[DECAY], grad);
    if (optimizer->settings[GR_MOMENTUM] > 0)
        direction = gr_map_into(velocity, GR_MAP_MUL_ADD, velocity, c[MOMENTUM], direction);
    gr_map_into(p, GR_MAP_MUL_ADD, direction, c[MINUS_RATE], p);
}

gr_optimizer *gr_sgd(gr_module *module, double learning_rate, double momentum) {
    static const gr_update_rule rule = {"SGD", GR_CLIP_NORM + 1, moment_count, prepare, update};
    const double settings[GR_SETTING_COUNT] = {
        [GR_LEARNING_RATE] = learning_rate, [GR_MOMENTUM] = momentum};
    return gr_optimizer_create(GR_CALL_ON(gr_module_context(module)), module, &rule, settings);
}
