// The losses and SGD.
#include "../../01-scalar-autograd/tests/fixture.h"

#include <gradus/mlp.h>

#include <math.h>

WITH_TAPE(mse_is_a_mean) {
    gr_value outputs[] = {gr_value_new(*state, 1), gr_value_new(*state, -2)};
    gr_value loss = gr_value_mse(*state, outputs, (double[]){0, 1}, 2);
    gr_value_backward(loss);
    assert_close(gr_value_data(loss), 5, 0);
    assert_close(gr_value_grad(outputs[0]), 1, 0);
    assert_close(gr_value_grad(outputs[1]), -3, 0);
}

WITH_TAPE(hinge_is_flat_beyond_the_margin) {
    const struct {
        int label;
        double score, loss, grad;
    } cases[] = {{1, 0.25, 0.75, -1}, {-1, 0.25, 1.25, 1}, {1, 1, 0, 0}, {-1, -3, 0, 0}};
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        gr_value score = gr_value_new(*state, cases[i].score);
        gr_value loss = gr_value_hinge(score, cases[i].label);
        gr_value_backward(loss);
        assert_close(gr_value_data(loss), cases[i].loss, 0);
        assert_close(gr_value_grad(score), cases[i].grad, 0);
    }
}

// The gradient is the softmax, less 1 at the label.
WITH_TAPE(cross_entropy_survives_extreme_logits) {
    const struct {
        double logits[3], loss, grads[3];
    } cases[] = {
        {{M_LN2, 0, 0}, 2 * M_LN2, {0.5, 0.25, -0.75}},
        {{1000, 0, -1000}, 2000, {1, 0, -1}},
        {{1000, 1000, -1000}, 2000 + M_LN2, {0.5, 0.5, -1}},
        {{-INFINITY, 0, 0}, M_LN2, {0, 0.5, -0.5}},
        {{-INFINITY, -INFINITY, -INFINITY}, NAN, {NAN, NAN, NAN}},
        {{2, NAN, 5}, NAN, {NAN, NAN, NAN}},
    };
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        gr_value logits[3];
        for (int j = 0; j < 3; j++)
            logits[j] = gr_value_new(*state, cases[i].logits[j]);
        gr_value loss = gr_value_cross_entropy(*state, logits, 3, 2);
        gr_value_backward(loss);
        assert_close(gr_value_data(loss), cases[i].loss, 1e-15);
        for (int j = 0; j < 3; j++)
            assert_close(gr_value_grad(logits[j]), cases[i].grads[j], 1e-15);
    }
}

WITH_TAPE(wrong_labels_are_named) {
    gr_value x = gr_value_new(*state, 1);
    gr_value_cross_entropy(*state, &x, 1, 1);
    assert_failed(*state, GR_INVALID, "cross_entropy: label 1 is out of range for 1 classes");
    gr_value_cross_entropy(*state, &x, 1, -1);
    assert_failed(*state, GR_INVALID, "label -1 is out of range");
    gr_value_hinge(x, 0);
    assert_failed(*state, GR_INVALID, "hinge: label 0 is neither -1 nor 1");
    gr_value_mse(*state, NULL, NULL, 0);
    assert_failed(*state, GR_INVALID, "mse: there are no outputs");
}

WITH_TAPE(sgd_moves_all_parameters_or_none) {
    gr_tape *tape = *state;
    gr_value p[] = {gr_value_new(tape, 1), gr_value_new(tape, -2)};
    gr_value loss = gr_value_mul(p[0], p[1]);
    gr_value_backward(loss);

    gr_value_hinge(loss, 0);
    assert_int_equal(gr_value_sgd(tape, p, 2, 0.5), GR_INVALID);
    assert_failed(tape, GR_INVALID, "hinge");
    gr_value_sgd(tape, (gr_value[]){p[0], loss}, 2, 0.5);
    assert_failed(tape, GR_INVALID, "sgd: parameter 1 is not a leaf");
    gr_value_sgd(tape, (gr_value[]){p[0], {0}}, 2, 0.5);
    assert_failed(tape, GR_INVALID, "sgd: a value was never made");
    gr_value_sgd(tape, p, 2, NAN);
    assert_failed(tape, GR_INVALID, "sgd: learning rate");

    assert_int_equal(gr_value_sgd(tape, p, 2, 0.5), GR_OK);
    assert_close(gr_value_data(p[0]), 2, 0);
    assert_close(gr_value_data(p[1]), -2.5, 0);

    gr_value_backward(gr_value_scale(p[1], INFINITY));
    gr_value_sgd(tape, p, 2, 0.5);
    assert_failed(tape, GR_NOT_FINITE, "sgd: the gradient of parameter 1 is inf");
    assert_close(gr_value_data(p[0]), 2, 0);
}
