// Forward, backward and update in f64, a sample at a time.
#include "harness/workloads/mlp_reference.h"

#include "base/alloc.h"
#include "harness/check.h"

#include <math.h>
#include <string.h>

bool gr_mlp_reference_init(gr_mlp_reference *self, const gr_mlp_problem *problem, gr_error *error) {
    *self = (gr_mlp_reference){.problem = *problem};
    const int64_t *widths = problem->widths;
    for (int layer = 0; layer < problem->layers; layer++)
        self->offsets[layer + 1] = self->offsets[layer] + (widths[layer] + 1) * widths[layer + 1];
    self->count = self->offsets[problem->layers];

    for (int layer = 0; layer <= problem->layers; layer++) {
        self->values[layer] = gr_check_alloc(3 * widths[layer], sizeof(gr_estimate), error);
        if (!self->values[layer])
            return false;
        self->sums[layer] = self->values[layer] + widths[layer];
        self->deltas[layer] = self->sums[layer] + widths[layer];
    }
    self->parameters = gr_check_alloc(self->count, sizeof(double), error);
    self->moments = gr_check_alloc(self->count, sizeof *self->moments, error);
    self->gradients = gr_check_alloc(self->count, sizeof(gr_estimate), error);
    if (!self->parameters || !self->moments || !self->gradients)
        return false;
    for (int64_t i = 0; i < self->count; i++)
        self->parameters[i] = problem->parameters[i];
    return true;
}

void gr_mlp_reference_free(gr_mlp_reference *self) {
    for (int layer = 0; layer <= self->problem.layers; layer++)
        gr_free(self->values[layer]);
    gr_free(self->parameters);
    gr_free(self->moments);
    gr_free(self->gradients);
}

// A factor of a matrix product, or anything else that is stored as one is.
static gr_estimate as_input(const gr_mlp_reference *self, gr_estimate x) {
    double size = fabs(x.value) + x.rounding + x.kinks;
    if (self->inputs && size > 0)
        x.rounding += fmax(size / (1 << self->inputs->bits), self->inputs->finest / 2);
    return x;
}

// The error that a weight brings to a sum, per unit of the other factor.
static double weight_error(const gr_mlp_reference *self, double weight, double tolerance) {
    return fabs(weight) * tolerance + self->drift;
}

// Each update has rounded the stage's weights about twice.
static double layer_tolerance(const gr_mlp_reference *self, int64_t length) {
    return gr_sum_tolerance(length) + 2 * self->steps * GR_F32_ROUNDING;
}

static void forward_layer(gr_mlp_reference *self, int layer) {
    int64_t in = self->problem.widths[layer];
    int64_t out = self->problem.widths[layer + 1];
    const double *weights = self->parameters + self->offsets[layer];
    const gr_estimate *x = self->values[layer];
    double tolerance = layer_tolerance(self, in + 1);
    for (int64_t o = 0; o < out; o++) {
        double bias = weights[out * in + o];
        gr_estimate sum = {bias, weight_error(self, bias, tolerance), 0};
        for (int64_t i = 0; i < in; i++) {
            double weight = weights[o * in + i];
            sum.value += weight * x[i].value;
            double shortening = as_input(self, (gr_estimate){weight, 0, 0}).rounding;
            sum.rounding +=
                (weight_error(self, weight, tolerance) + shortening) * fabs(x[i].value) +
                fabs(weight) * as_input(self, x[i]).rounding;
        }
        // A hidden value is rounded once, which the next layer allows for. So are the logits.
        self->sums[layer + 1][o] = layer == self->problem.layers - 1 ? as_input(self, sum) : sum;
        bool surely_off = sum.value <= -sum.rounding;
        self->values[layer + 1][o] =
            (gr_estimate){fmax(sum.value, 0), surely_off ? 0 : sum.rounding, 0};
    }
}

const gr_estimate *gr_mlp_reference_forward(gr_mlp_reference *self, const float *input) {
    for (int64_t i = 0; i < self->problem.widths[0]; i++)
        self->values[0][i] = (gr_estimate){input[i], 0, 0};
    for (int layer = 0; layer < self->problem.layers; layer++)
        forward_layer(self, layer);
    return self->sums[self->problem.layers];
}

// Returns one sample's share of the mean loss, and sets the deltas of its logits.
static gr_estimate cross_entropy(gr_mlp_reference *self, const gr_estimate *logits, int32_t label,
                                 double share) {
    int64_t classes = self->problem.widths[self->problem.layers];
    double largest = -INFINITY;
    double moved = 0; // the most that any logit may be off, with exp and log rounding it further
    for (int64_t c = 0; c < classes; c++) {
        largest = fmax(largest, logits[c].value);
        moved = fmax(moved, logits[c].rounding + 2 * GR_F32_ROUNDING * fabs(logits[c].value));
    }
    double total = 0;
    for (int64_t c = 0; c < classes; c++)
        total += exp(logits[c].value - largest);
    double log_total = largest + log(total);
    double log_error = 2 * moved + 2 * gr_sum_tolerance(classes); // of any log-probability

    for (int64_t c = 0; c < classes; c++) {
        double probability = exp(logits[c].value - log_total);
        double target = c == label;
        self->deltas[self->problem.layers][c] =
            (gr_estimate){share * (probability - target),
                          share * (probability * log_error + 2 * GR_F32_ROUNDING * target), 0};
    }
    return (gr_estimate){share * (log_total - logits[label].value), share * log_error, 0};
}

static void add_product(gr_estimate *sum, gr_estimate delta, gr_estimate x, double tolerance) {
    sum->value += delta.value * x.value;
    sum->rounding += (delta.rounding + tolerance * fabs(delta.value)) * fabs(x.value) +
                     (fabs(delta.value) + delta.kinks) * x.rounding;
    sum->kinks += delta.kinks * fabs(x.value);
}

static void add_gradients(gr_mlp_reference *self, int layer, int64_t rows) {
    int64_t in = self->problem.widths[layer];
    int64_t out = self->problem.widths[layer + 1];
    gr_estimate *gradients = self->gradients + self->offsets[layer];
    double tolerance = gr_sum_tolerance(rows);
    for (int64_t o = 0; o < out; o++) {
        gr_estimate delta = self->deltas[layer + 1][o];
        if (delta.value == 0 && delta.rounding == 0 && delta.kinks == 0)
            continue;
        for (int64_t i = 0; i < in; i++)
            add_product(&gradients[o * in + i], as_input(self, delta),
                        as_input(self, self->values[layer][i]), tolerance);
        add_product(&gradients[out * in + o], as_input(self, delta), (gr_estimate){1, 0, 0},
                    tolerance);
    }
}

static gr_estimate through_relu(gr_estimate delta, gr_estimate input) {
    if (input.value <= -input.rounding)
        return (gr_estimate){0};
    if (input.value > input.rounding)
        return delta;
    // The stage may pass the delta on or drop it: half of it, give or take the other half.
    return (gr_estimate){delta.value / 2, delta.rounding, delta.kinks + fabs(delta.value) / 2};
}

static void pass_deltas_back(gr_mlp_reference *self, int layer) {
    int64_t in = self->problem.widths[layer];
    int64_t out = self->problem.widths[layer + 1];
    const double *weights = self->parameters + self->offsets[layer];
    double tolerance = layer_tolerance(self, out);
    for (int64_t i = 0; i < in; i++) {
        gr_estimate sum = {0};
        for (int64_t o = 0; o < out; o++) {
            gr_estimate weight = {weights[o * in + i], self->drift, 0};
            add_product(&sum, as_input(self, self->deltas[layer + 1][o]), as_input(self, weight),
                        tolerance);
        }
        self->deltas[layer][i] = through_relu(sum, self->sums[layer][i]);
    }
}

gr_estimate gr_mlp_reference_backward(gr_mlp_reference *self, const gr_batch *batch) {
    memset(self->gradients, 0, (size_t)self->count * sizeof *self->gradients);
    gr_estimate loss = {0};
    for (int64_t row = 0; row < batch->rows; row++) {
        const gr_estimate *logits =
            gr_mlp_reference_forward(self, batch->inputs + row * self->problem.widths[0]);
        gr_estimate part = cross_entropy(self, logits, batch->labels[row], 1 / (double)batch->rows);
        loss.value += part.value;
        loss.rounding += part.rounding + gr_sum_tolerance(batch->rows) * part.value;
        for (int layer = self->problem.layers - 1; layer >= 0; layer--) {
            add_gradients(self, layer, batch->rows);
            if (layer > 0)
                pass_deltas_back(self, layer);
        }
    }
    return loss;
}

void gr_mlp_reference_update(gr_mlp_reference *self, const float *gradients) {
    self->steps++;
    double longest = 0;
    for (int64_t i = 0; i < self->count; i++) {
        double direction = self->problem.adamw
                               ? gr_adamw_direction(&self->moments[i], self->steps,
                                                    self->parameters[i], gradients[i])
                               : gradients[i];
        self->parameters[i] -= self->problem.learning_rate * direction;
        longest = fmax(longest, fabs(self->problem.learning_rate * direction));
    }
    // In f32, 1 − 0.999 is off by 216 roundings, and its root, which scales the step, by half that.
    self->drift += longest * (self->problem.adamw ? 128 : 2) * GR_F32_ROUNDING;
}
