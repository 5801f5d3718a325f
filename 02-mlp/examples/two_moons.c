// The two-moons data, and a training step on it.
#include "two_moons.h"

#include "base/random.h"

#include <math.h>
#include <stdio.h>

// Two half circles that hook into each other, with noise.
static void make_points(gr_svg_point *points) {
    gr_random random = {1};
    const int per_moon = MOON_POINTS / 2;
    for (int i = 0; i < MOON_POINTS; i++) {
        int label = i / per_moon;
        double angle = M_PI * (i % per_moon) / (per_moon - 1);
        double x = (label ? 1 - cos(angle) : cos(angle)) + 0.1 * gr_random_normal(&random);
        double y = (label ? 0.5 - sin(angle) : sin(angle)) + 0.1 * gr_random_normal(&random);
        points[i] = (gr_svg_point){x, y, label};
    }
}

two_moons two_moons_create(void) {
    two_moons moons = {.tape = gr_tape_create()};
    moons.mlp = gr_mlp_create(moons.tape, (size_t[]){2, 16, 16, 1}, 4, GR_NEURON_RELU, 1);
    moons.mark = gr_tape_mark(moons.tape);
    make_points(moons.points);
    return moons;
}

bool two_moons_destroy(two_moons *moons) {
    bool succeeded = gr_tape_status(moons->tape) == GR_OK;
    if (!succeeded)
        fprintf(stderr, "%s\n", gr_tape_error(moons->tape));
    gr_mlp_destroy(moons->mlp);
    gr_tape_destroy(moons->tape);
    return succeeded;
}

static gr_value score(two_moons *moons, double x, double y) {
    gr_value output;
    gr_mlp_forward(moons->mlp, (double[]){x, y}, 2, &output, 1);
    return output;
}

// Adds the gradient of one term of the loss to the parameters', and forgets the term.
static double add_term(two_moons *moons, gr_value term) {
    double data = gr_value_data(term);
    gr_value_backward(term);
    gr_tape_rewind(moons->tape, moons->mark);
    return data;
}

double two_moons_step(two_moons *moons, int step) {
    const gr_value *parameters = gr_mlp_parameters(moons->mlp);
    size_t count = gr_mlp_parameter_count(moons->mlp);
    gr_tape_zero_grads(moons->tape);

    double loss = 0;
    for (int i = 0; i < MOON_POINTS; i++) {
        gr_svg_point point = moons->points[i];
        gr_value hinge = gr_value_hinge(score(moons, point.x, point.y), point.label ? 1 : -1);
        loss += add_term(moons, gr_value_scale(hinge, 1.0 / MOON_POINTS));
    }

    // A small price on large weights keeps the boundary smooth.
    gr_value squares = gr_value_new(moons->tape, 0);
    for (size_t i = 0; i < count; i++)
        squares = gr_value_add(squares, gr_value_mul(parameters[i], parameters[i]));
    loss += add_term(moons, gr_value_scale(squares, 1e-4));

    gr_value_sgd(moons->tape, parameters, count, 1 - 0.9 * step / MOON_STEPS);
    return loss;
}

int two_moons_classify(void *moons, double x, double y) {
    two_moons *self = moons;
    int label = gr_value_data(score(self, x, y)) > 0;
    gr_tape_rewind(self->tape, self->mark);
    return label;
}
