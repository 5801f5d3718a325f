// Neurons, layers and the MLP.
#include "../../01-scalar-autograd/tests/fixture.h"

#include <gradus/mlp.h>

#include <math.h>

WITH_TAPE(a_neuron_applies_its_activation) {
    gr_value x[] = {gr_value_new(*state, 1), gr_value_new(*state, 2)};
    gr_value w[] = {gr_value_new(*state, 3), gr_value_new(*state, -2)};
    gr_value bias = gr_value_new(*state, 0.5);
    const double expected[] = {-0.5, 0, tanh(-0.5), 1 / (1 + exp(0.5))};
    for (int kind = GR_NEURON_LINEAR; kind <= GR_NEURON_SIGMOID; kind++)
        assert_close(gr_value_data(gr_neuron(kind, x, w, 2, bias)), expected[kind], 1e-15);
    gr_neuron(GR_NEURON_SIGMOID + 1, x, w, 2, bias);
    assert_failed(*state, GR_INVALID, "neuron: there is no kind 4");
}

WITH_TAPE(parameters_are_rows_of_weights_then_biases) {
    const double data[] = {1, 2, -3, -4, 5, 6, /* the second layer */ -2, 100, 1};
    gr_mlp *mlp = gr_mlp_create(*state, (size_t[]){2, 2, 1}, 3, GR_NEURON_RELU, 0);
    assert_int_equal(gr_mlp_parameter_count(mlp), GR_COUNT(data));
    for (size_t i = 0; i < GR_COUNT(data); i++)
        gr_value_set(gr_mlp_parameters(mlp)[i], data[i]);
    gr_value output;
    gr_mlp_forward(mlp, (double[]){1, 10}, 2, &output, 1);
    assert_close(gr_value_data(output), -2 * 26 + 1, 0);
    gr_mlp_destroy(mlp);
}

static gr_value loss_of(gr_tape *tape, gr_mlp *mlp) {
    gr_value logits[3];
    gr_mlp_forward(mlp, (double[]){0.3, -0.8}, 2, logits, 3);
    return gr_value_cross_entropy(tape, logits, 3, 1);
}

WITH_TAPE(gradients_match_finite_differences) {
    gr_tape *tape = *state;
    const double h = 1e-6;
    for (int kind = GR_NEURON_LINEAR; kind <= GR_NEURON_SIGMOID; kind++) {
        gr_mlp *mlp = gr_mlp_create(tape, (size_t[]){2, 6, 5, 3}, 4, kind, 7);
        gr_value_backward(loss_of(tape, mlp));
        for (size_t i = 0; i < gr_mlp_parameter_count(mlp); i++) {
            gr_value p = gr_mlp_parameters(mlp)[i];
            double data = gr_value_data(p);
            gr_value_set(p, data + h);
            double above = gr_value_data(loss_of(tape, mlp));
            gr_value_set(p, data - h);
            double below = gr_value_data(loss_of(tape, mlp));
            gr_value_set(p, data);
            assert_close(gr_value_grad(p), (above - below) / (2 * h), 1e-8);
        }
        gr_mlp_destroy(mlp);
    }
}

static double loss_for_seed(gr_tape *tape, uint64_t seed) {
    gr_mlp *mlp = gr_mlp_create(tape, (size_t[]){2, 3}, 2, GR_NEURON_RELU, seed);
    double loss = gr_value_data(loss_of(tape, mlp));
    gr_mlp_destroy(mlp);
    return loss;
}

WITH_TAPE(the_seed_fixes_the_weights) {
    assert_close(loss_for_seed(*state, 1), loss_for_seed(*state, 1), 0);
    assert_true(loss_for_seed(*state, 1) != loss_for_seed(*state, 2));
}

WITH_TAPE(wrong_shapes_are_named) {
    gr_tape *tape = *state;
    assert_null(gr_mlp_create(tape, (size_t[]){2}, 1, GR_NEURON_RELU, 0));
    assert_failed(tape, GR_INVALID, "mlp: it needs 2 widths or more, not 1");
    assert_null(gr_mlp_create(tape, (size_t[]){2, 0, 1}, 3, GR_NEURON_RELU, 0));
    assert_failed(tape, GR_INVALID, "mlp: width 1 is 0");
    assert_null(gr_mlp_create(tape, (size_t[]){SIZE_MAX, 2}, 2, GR_NEURON_RELU, 0));
    assert_close(gr_value_data(loss_of(tape, NULL)), NAN, 0);
    assert_failed(tape, GR_NO_MEMORY, "parameters do not fit on a tape");

    gr_mlp *mlp = gr_mlp_create(tape, (size_t[]){4, 3}, 2, GR_NEURON_RELU, 0);
    assert_close(gr_value_data(loss_of(tape, mlp)), NAN, 0);
    assert_failed(tape, GR_INVALID, "mlp: it maps 4 inputs to 3 outputs, not 2 to 3");
    gr_mlp_destroy(mlp);
}

WITH_TAPE(rewinding_past_the_parameters_is_caught) {
    gr_mlp *mlp = gr_mlp_create(*state, (size_t[]){2, 3}, 2, GR_NEURON_RELU, 0);
    gr_tape_rewind(*state, 0);
    assert_close(gr_value_data(loss_of(*state, mlp)), NAN, 0);
    assert_failed(*state, GR_INVALID, "forgotten when the tape was rewound");
    gr_mlp_destroy(mlp);
}
