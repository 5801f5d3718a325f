// Checks chapter 01's exercises. The slopes are read from the tape, so they need no backward.
#include "exercises/exercise.h"
#include "scalar_tape.h"

#include <math.h>

static const double CLOSE = 1e-12;

static const gr_tape_node *node_of(gr_value value, double expected) {
    gr_expect(gr_value_data(value), expected, CLOSE, "the result");
    return gr_tape_node_of("check", value);
}

static void try_binary(gr_value op(gr_value, gr_value), double x, double y, double result,
                       double by_x, double by_y) {
    gr_tape *tape = gr_tape_create();
    gr_given("x = %g, y = %g", x, y);
    const gr_tape_node *node = node_of(op(gr_value_new(tape, x), gr_value_new(tape, y)), result);
    gr_expect(node->slope[0], by_x, CLOSE, "the slope by x");
    gr_expect(node->slope[1], by_y, CLOSE, "the slope by y");
}

static void check_mul(void) {
    try_binary(gr_value_mul, 3, 5, 15, 5, 3);
    try_binary(gr_value_mul, -2, 0, 0, 0, -2);
}

static void check_div(void) {
    try_binary(gr_value_div, 3, 5, 0.6, 0.2, -0.12);
    try_binary(gr_value_div, 0, -2, 0, -0.5, 0);
}

static void expect_unary(gr_value y, gr_value a, double result, double slope) {
    const gr_tape_node *node = node_of(y, result);
    if (node->input[0] != gr_tape_index(a))
        gr_reject("the result is right, but the tape does not say that it came from a");
    gr_expect(node->slope[0], slope, CLOSE, "the slope");
}

static void check_tanh(void) {
    static const double inputs[] = {0.5, 0, -2, 1000};
    for (size_t i = 0; i < GR_LENGTH(inputs); i++) {
        double x = inputs[i];
        gr_value a = gr_value_new(gr_tape_create(), x);
        gr_given("a = %g", x);
        expect_unary(gr_value_tanh(a), a, tanh(x), pow(cosh(x), -2));
    }
}

static void check_pow(void) {
    // a, the exponent, the result, the slope
    static const double cases[][4] = {{2, 3, 8, 12}, {9, 0.5, 3, 1.0 / 6}, {-2, -1, -0.5, -0.25},
                                      {0, 2, 0, 0},  {0, 1, 0, 1},         {0, 0, 1, 0}};
    for (size_t i = 0; i < GR_LENGTH(cases); i++) {
        gr_value a = gr_value_new(gr_tape_create(), cases[i][0]);
        gr_given("a = %g, exponent = %g", cases[i][0], cases[i][1]);
        expect_unary(gr_value_pow(a, cases[i][1]), a, cases[i][2], cases[i][3]);
    }
}

static void expect_gradient(gr_value y, gr_value x, double expected) {
    gr_expect(gr_value_backward(y), GR_OK, 0, "the status");
    gr_expect(gr_value_grad(x), expected, CLOSE, "dy/dx");
}

static void check_backward(void) {
    gr_tape *tape = gr_tape_create();
    gr_value x = gr_value_new(tape, 1);
    gr_given("y = 5 − 3x, at x = 1");
    expect_gradient(gr_value_sub(gr_value_new(tape, 5), gr_value_scale(x, 3)), x, -3);

    x = gr_value_new(tape, 1);
    gr_given("y = x + x, at x = 1");
    expect_gradient(gr_value_add(x, x), x, 2);

    x = gr_value_new(tape, 0);
    gr_value u = gr_value_scale(x, 3), y = gr_value_add(u, gr_value_exp(u));
    gr_given("y = u + exp(u) with u = 3x, at x = 0");
    expect_gradient(y, x, 6);
    gr_given("the same y, and a second backward, which adds to x what the first did");
    expect_gradient(y, x, 12);

    x = gr_value_new(tape, 0);
    gr_value_log(x);
    gr_given("y = 2x at x = 0, on a tape that also holds log(x), whose slope is infinite");
    expect_gradient(gr_value_scale(x, 2), x, 2);

    y = x = gr_value_new(tape, 0);
    for (int i = 0; i < 300000; i++)
        y = gr_value_shift(y, 1);
    gr_given("y = x + 1 + 1 + ..., 300,000 times");
    expect_gradient(y, x, 1);

    gr_tape_rewind(tape, 0);
    gr_given("a root that the tape has been rewound past");
    gr_expect(gr_value_backward(y), GR_INVALID, 0, "the status");
}

const gr_exercise gr_exercises[] = {
    {"mul", check_mul, NULL}, {"div", check_div, NULL},           {"tanh", check_tanh, NULL},
    {"pow", check_pow, NULL}, {"backward", check_backward, NULL}, {NULL, NULL, NULL},
};
