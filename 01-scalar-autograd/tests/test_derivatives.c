// Every op's value and derivative, and how backward chains them.
#include "fixture.h"

#include <math.h>

static gr_value shift(gr_value a) {
    return gr_value_shift(a, 1.5);
}

static gr_value scale(gr_value a) {
    return gr_value_scale(a, -3);
}

static gr_value pow_0(gr_value a) {
    return gr_value_pow(a, 0);
}

static gr_value pow_2(gr_value a) {
    return gr_value_pow(a, 2);
}

static gr_value root(gr_value a) {
    return gr_value_pow(a, 0.5);
}

static gr_value root_of_relu(gr_value a) {
    return root(gr_value_relu(a));
}

static gr_value times_itself(gr_value a) {
    return gr_value_mul(a, a);
}

WITH_TAPE(unary_ops_match_finite_differences) {
    gr_tape *tape = *state;
    const struct {
        gr_value (*op)(gr_value);
        double x, y;
    } cases[] = {
        {gr_value_neg, 0.7, -0.7},
        {shift, 0.7, 2.2},
        {scale, 0.7, -2.1},
        {pow_2, -0.7, 0.49},
        {root, 0.49, 0.7},
        {times_itself, 0.7, 0.49},
        {gr_value_exp, 1, M_E},
        {gr_value_log, 2, M_LN2},
        {gr_value_tanh, M_LN2, 0.6},
        {gr_value_relu, 0.7, 0.7},
        {gr_value_relu, -0.7, 0},
        {gr_value_sigmoid, M_LN2, 2.0 / 3},
        {gr_value_sigmoid, -M_LN2, 1.0 / 3},
    };
    const double h = 1e-6;
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        gr_value x = gr_value_new(tape, cases[i].x);
        gr_value y = cases[i].op(x);
        gr_value_backward(y);
        double above = gr_value_data(cases[i].op(gr_value_shift(x, h)));
        double below = gr_value_data(cases[i].op(gr_value_shift(x, -h)));
        assert_close(gr_value_data(y), cases[i].y, 1e-15);
        assert_close(gr_value_grad(x), (above - below) / (2 * h), 1e-8);
    }
}

WITH_TAPE(binary_ops_match_finite_differences) {
    gr_tape *tape = *state;
    const struct {
        gr_value (*op)(gr_value, gr_value);
        double result;
    } cases[] = {{gr_value_add, -1}, {gr_value_sub, 7}, {gr_value_mul, -12}, {gr_value_div, -0.75}};
    const double h = 1e-6;
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        gr_value (*op)(gr_value, gr_value) = cases[i].op;
        gr_value a = gr_value_new(tape, 3), b = gr_value_new(tape, -4);
        gr_value_backward(op(a, b));
        gr_value by_a = gr_value_sub(op(gr_value_shift(a, h), b), op(gr_value_shift(a, -h), b));
        gr_value by_b = gr_value_sub(op(a, gr_value_shift(b, h)), op(a, gr_value_shift(b, -h)));
        assert_close(gr_value_data(op(a, b)), cases[i].result, 0);
        assert_close(gr_value_grad(a), gr_value_data(by_a) / (2 * h), 1e-8);
        assert_close(gr_value_grad(b), gr_value_data(by_b) / (2 * h), 1e-8);
    }
}

WITH_TAPE(edges_of_the_range) {
    const struct {
        gr_value (*op)(gr_value);
        double x, y, grad;
    } cases[] = {
        {pow_0, 0, 1, 0},
        {pow_2, -3, 9, -6},
        {gr_value_relu, 0, 0, 0},
        {gr_value_relu, NAN, NAN, 1},
        {root_of_relu, -1, 0, 0},
        {gr_value_sigmoid, 200, 1, 0},
        {gr_value_sigmoid, -200, 0, 0},
        {gr_value_sigmoid, -1000, 0, 0},
        {gr_value_tanh, 100, 1, 0},
        {gr_value_tanh, -100, -1, 0},
        {gr_value_log, 0, -INFINITY, INFINITY},
        {gr_value_log, -1, NAN, -1},
    };
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        gr_value x = gr_value_new(*state, cases[i].x);
        gr_value y = cases[i].op(x);
        gr_value_backward(y);
        assert_close(gr_value_data(y), cases[i].y, 1e-80);
        assert_close(gr_value_grad(x), cases[i].grad, 1e-80);
    }
}

WITH_TAPE(gradients_of_all_paths_add_up) {
    gr_value x = gr_value_new(*state, 3);
    gr_value u = pow_2(x);
    gr_value y = gr_value_add(u, pow_2(u));
    gr_value_backward(y);
    assert_close(gr_value_data(y), 90, 0);
    assert_close(gr_value_grad(x), 114, 0);
}

WITH_TAPE(backward_twice_doubles_the_gradient) {
    gr_value x = gr_value_new(*state, 5);
    gr_value y = gr_value_shift(gr_value_scale(x, 2), 1);
    gr_value_backward(y);
    gr_value_backward(y);
    assert_close(gr_value_grad(x), 4, 0);
    assert_close(gr_value_grad(y), 1, 0);

    gr_tape_zero_grads(*state);
    gr_value_backward(x);
    assert_close(gr_value_grad(x), 1, 0);
}

WITH_TAPE(unused_values_do_not_reach_the_gradient) {
    gr_value x = gr_value_new(*state, 0);
    gr_value_log(x);
    gr_value_div(x, x);
    gr_value_backward(gr_value_scale(x, 2));
    assert_close(gr_value_grad(x), 2, 0);
}

WITH_TAPE(overwritten_input_leaves_the_recorded_gradient) {
    gr_value x = gr_value_new(*state, 3);
    gr_value y = gr_value_mul(x, x);
    gr_value_set(x, 100);
    gr_value_backward(y);
    assert_close(gr_value_data(y), 9, 0);
    assert_close(gr_value_grad(x), 6, 0);
}

WITH_TAPE(a_million_additions_need_no_stack) {
    gr_value x = gr_value_new(*state, 0), one = gr_value_new(*state, 1);
    gr_value sum = x;
    for (int i = 0; i < 1000000; i++)
        sum = gr_value_add(sum, one);
    gr_value_backward(sum);
    assert_close(gr_value_data(sum), 1e6, 0);
    assert_close(gr_value_grad(x), 1, 0);
    assert_close(gr_value_grad(one), 1e6, 0);
}
