// Losses, which say how wrong a network is, and the step that makes it less so.
#include <gradus/mlp.h>

#include "scalar_tape.h"

#include <inttypes.h>
#include <math.h>

gr_value gr_value_mse(gr_tape *tape, const gr_value *outputs, const double *targets, size_t count) {
    if (count == 0)
        return gr_tape_fail(tape, GR_INVALID, "mse", "there are no outputs to average");
    gr_value sum = gr_value_new(tape, 0);
    for (size_t i = 0; i < count; i++) {
        gr_value miss = gr_value_shift(outputs[i], -targets[i]);
        sum = gr_value_add(sum, gr_value_mul(miss, miss));
    }
    return gr_value_scale(sum, 1 / (double)count);
}

gr_value gr_value_hinge(gr_value score, int label) {
    if (label != -1 && label != 1)
        return gr_tape_fail(score.tape, GR_INVALID, "hinge", "label %d is neither -1 nor 1", label);
    return gr_value_relu(gr_value_shift(gr_value_scale(score, -label), 1));
}

gr_value gr_value_cross_entropy(gr_tape *tape, const gr_value *logits, size_t count,
                                int64_t label) {
    if (label < 0 || (uint64_t)label >= count)
        return gr_tape_fail(tape, GR_INVALID, "cross_entropy",
                            "label %" PRId64 " is out of range for %zu classes", label, count);

    // Shifting every logit alike changes nothing, and this shift keeps exp from overflowing.
    double largest = -INFINITY;
    for (size_t i = 0; i < count; i++)
        largest = fmax(largest, gr_value_data(logits[i]));

    gr_value sum = gr_value_new(tape, 0);
    for (size_t i = 0; i < count; i++)
        sum = gr_value_add(sum, gr_value_exp(gr_value_shift(logits[i], -largest)));
    return gr_value_sub(gr_value_log(sum), gr_value_shift(logits[label], -largest));
}

static bool can_step(gr_tape *tape, const gr_value *parameters, size_t count, double rate) {
    if (!isfinite(rate) || rate < 0)
        gr_tape_fail(tape, GR_INVALID, "sgd", "learning rate %g is negative or not finite", rate);
    for (size_t i = 0; i < count && gr_tape_status(tape) == GR_OK; i++) {
        if (!gr_tape_holds(tape, parameters[i]))
            gr_tape_reject(tape, "sgd", parameters[i]);
        else if (!gr_tape_node_is_leaf(&tape->nodes[gr_tape_index(parameters[i])]))
            gr_tape_fail(tape, GR_INVALID, "sgd", "parameter %zu is not a leaf", i);
        else if (!isfinite(gr_value_grad(parameters[i])))
            gr_tape_fail(tape, GR_NOT_FINITE, "sgd", "the gradient of parameter %zu is %g", i,
                         gr_value_grad(parameters[i]));
    }
    return gr_tape_status(tape) == GR_OK;
}

gr_status gr_value_sgd(gr_tape *tape, const gr_value *parameters, size_t count,
                       double learning_rate) {
    if (!can_step(tape, parameters, count, learning_rate))
        return gr_tape_status(tape);
    for (size_t i = 0; i < count; i++) {
        gr_value p = parameters[i];
        gr_value_set(p, gr_value_data(p) - learning_rate * gr_value_grad(p));
    }
    return GR_OK;
}
