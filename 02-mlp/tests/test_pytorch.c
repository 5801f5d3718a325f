// Holds chapters 01 and 02 to the values and gradients that PyTorch gives in f64.
#include "base/testing.h"
#include "peers/fixture.h"

#include <gradus/mlp.h>

static const double TOLERANCE = 1e-13;

// ---- Chapter 01: each op, at several points

static gr_value shift(gr_value a) {
    return gr_value_shift(a, 0.3);
}

static gr_value scale(gr_value a) {
    return gr_value_scale(a, -1.7);
}

static gr_value cube(gr_value a) {
    return gr_value_pow(a, 3);
}

static gr_value power(gr_value a) {
    return gr_value_pow(a, -1.5);
}

static const struct op {
    const char *name;
    gr_value (*unary)(gr_value a);
    gr_value (*binary)(gr_value a, gr_value b);
} OPS[] = {
    {"add", .binary = gr_value_add},  {"sub", .binary = gr_value_sub},
    {"mul", .binary = gr_value_mul},  {"div", .binary = gr_value_div},
    {"neg", .unary = gr_value_neg},   {"shift", .unary = shift},
    {"scale", .unary = scale},        {"cube", .unary = cube},
    {"pow", .unary = power},          {"exp", .unary = gr_value_exp},
    {"log", .unary = gr_value_log},   {"tanh", .unary = gr_value_tanh},
    {"relu", .unary = gr_value_relu}, {"sigmoid", .unary = gr_value_sigmoid},
};

static void expect(gr_fixture *fixture, const char *name, const char *part, const gr_value *values,
                   size_t count, double (*read)(gr_value value)) {
    double got[GR_FIXTURE_VALUES];
    for (size_t i = 0; i < count; i++)
        got[i] = read(values[i]);
    gr_fixture_expect(gr_fixture_get(fixture, name, part), got, (int64_t)count, TOLERANCE);
}

static void check_op(gr_fixture *fixture, const struct op *op) {
    gr_tape *tape = gr_tape_create();
    gr_value a[GR_FIXTURE_VALUES], b[GR_FIXTURE_VALUES] = {0}, results[GR_FIXTURE_VALUES];
    const gr_fixture_array *seed = gr_fixture_get(fixture, op->name, "seed");
    size_t count = (size_t)seed->count;

    for (size_t i = 0; i < count; i++) {
        a[i] = gr_value_new(tape, gr_fixture_get(fixture, op->name, "a")->values[i]);
        if (op->binary) {
            b[i] = gr_value_new(tape, gr_fixture_get(fixture, op->name, "b")->values[i]);
            results[i] = op->binary(a[i], b[i]);
        } else {
            results[i] = op->unary(a[i]);
        }
        assert_int_equal(gr_value_backward(gr_value_scale(results[i], seed->values[i])), GR_OK);
    }
    expect(fixture, op->name, "result", results, count, gr_value_data);
    expect(fixture, op->name, "a_grad", a, count, gr_value_grad);
    if (op->binary)
        expect(fixture, op->name, "b_grad", b, count, gr_value_grad);
    gr_tape_destroy(tape);
}

// ---- Chapter 02: each activation and loss, over several steps of SGD

static gr_value cross_entropy(gr_tape *tape, const gr_value *outputs, const double *target) {
    return gr_value_cross_entropy(tape, outputs, 3, (int64_t)*target);
}

static gr_value mse(gr_tape *tape, const gr_value *outputs, const double *target) {
    return gr_value_mse(tape, outputs, target, 2);
}

static gr_value hinge(gr_tape *tape, const gr_value *outputs, const double *target) {
    (void)tape;
    return gr_value_hinge(outputs[0], *target > 0 ? 1 : -1);
}

static const struct training {
    const char *name;
    gr_neuron_kind hidden;
    size_t outputs;
    gr_value (*loss)(gr_tape *tape, const gr_value *outputs, const double *target);
} TRAININGS[] = {
    {"relu_cross_entropy", GR_NEURON_RELU, 3, cross_entropy},
    {"tanh_mse", GR_NEURON_TANH, 2, mse},
    {"sigmoid_hinge", GR_NEURON_SIGMOID, 1, hinge},
};

static void check_training(gr_fixture *fixture, const struct training *training) {
    const char *name = training->name;
    const gr_fixture_array *first = gr_fixture_get(fixture, name, "parameters");
    const gr_fixture_array *inputs = gr_fixture_get(fixture, name, "inputs");
    const gr_fixture_array *targets = gr_fixture_get(fixture, name, "targets");
    int64_t steps = inputs->sizes[0], rows = inputs->sizes[1];
    int64_t target_width = targets->count / (steps * rows);

    gr_tape *tape = gr_tape_create();
    size_t widths[] = {4, 6, 5, training->outputs};
    gr_mlp *mlp = gr_mlp_create(tape, widths, GR_COUNT(widths), training->hidden, 1);
    const gr_value *parameters = gr_mlp_parameters(mlp);
    size_t count = gr_mlp_parameter_count(mlp), mark = gr_tape_mark(tape);
    assert_int_equal(count, first->count);
    for (size_t i = 0; i < count; i++)
        gr_value_set(parameters[i], first->values[i]);

    double losses[GR_FIXTURE_VALUES] = {0};
    for (int64_t step = 0; step < steps; step++) {
        gr_tape_zero_grads(tape);
        for (int64_t row = step * rows; row < (step + 1) * rows; row++) {
            gr_value outputs[3];
            gr_mlp_forward(mlp, &inputs->values[4 * row], 4, outputs, training->outputs);
            gr_value loss = training->loss(tape, outputs, &targets->values[target_width * row]);
            loss = gr_value_scale(loss, 1.0 / (double)rows);
            losses[step] += gr_value_data(loss);
            gr_value_backward(loss);
            gr_tape_rewind(tape, mark);
        }
        assert_int_equal(gr_value_sgd(tape, parameters, count, 0.1), GR_OK);
    }
    gr_fixture_expect(gr_fixture_get(fixture, name, "losses"), losses, steps, TOLERANCE);
    expect(fixture, name, "last_gradients", parameters, count, gr_value_grad);
    expect(fixture, name, "trained", parameters, count, gr_value_data);
    gr_mlp_destroy(mlp);
    gr_tape_destroy(tape);
}

TEST(test_every_case_matches) {
    gr_fixture fixture = gr_fixture_open(GR_SOURCE_DIR "/tests/fixtures/pytorch.txt");
    for (size_t i = 0; i < GR_COUNT(OPS); i++)
        check_op(&fixture, &OPS[i]);
    for (size_t i = 0; i < GR_COUNT(TRAININGS); i++)
        check_training(&fixture, &TRAININGS[i]);
    gr_fixture_close(&fixture);
}
