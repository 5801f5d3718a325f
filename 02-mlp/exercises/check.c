// Checks chapter 02's exercises: each result, and the gradients that flow back through it.
#include "exercises/exercise.h"

#include "base/alloc.h"

#include <gradus/mlp.h>

#include <math.h>

static const double CLOSE = 1e-12;
static gr_tape *tape;

// Exactly as long as it says, so that the sanitizer sees a read past its end.
static gr_value *leaves(const double *numbers, size_t count) {
    tape = tape ? tape : gr_tape_create();
    gr_value *values = gr_alloc(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = gr_value_new(tape, numbers[i]);
    return values;
}
#define LEAVES(...) leaves((double[]){__VA_ARGS__}, GR_LENGTH(((double[]){__VA_ARGS__})))

static void expect_value(const char *name, gr_value value, double expected) {
    if (gr_value_backward(value) != GR_OK)
        gr_reject("%s", gr_tape_error(tape));
    gr_expect(gr_value_data(value), expected, CLOSE, "%s", name);
}

static void expect_gradients(const char *name, const gr_value *values, const double *expected,
                             size_t count) {
    for (size_t i = 0; i < count; i++)
        gr_expect(gr_value_grad(values[i]), expected[i], CLOSE, "the gradient of %s[%zu]", name, i);
}

static void expect_refusal(void) {
    if (gr_tape_status(tape) != GR_INVALID)
        gr_reject("expected the tape to fail with GR_INVALID, and it did not");
    gr_tape_clear_error(tape);
}

static void check_hinge(void) {
    // the score, the label, the loss, its slope
    static const double cases[][4] = {
        {0.25, 1, 0.75, -1}, {2, -1, 3, 1}, {3, 1, 0, 0}, {-2, -1, 0, 0}};
    for (size_t i = 0; i < GR_LENGTH(cases); i++) {
        gr_value score = *leaves(cases[i], 1);
        gr_given("score = %g, label = %g", cases[i][0], cases[i][1]);
        expect_value("the loss", gr_value_hinge(score, (int)cases[i][1]), cases[i][2]);
        gr_expect(gr_value_grad(score), cases[i][3], CLOSE, "the gradient of the score");
    }
    gr_given("label = 0");
    gr_value_hinge(*LEAVES(1), 0);
    expect_refusal();
}

static void check_mse(void) {
    gr_value *outputs = LEAVES(1, 5);
    gr_given("outputs = {1, 5}, targets = {2, 3}");
    expect_value("the loss", gr_value_mse(tape, outputs, (double[]){2, 3}, 2), 2.5);
    expect_gradients("outputs", outputs, (double[]){-1, 2}, 2);

    outputs = LEAVES(1, 0, -1);
    gr_given("outputs = {1, 0, -1}, targets = {1, 3, -1}");
    expect_value("the loss", gr_value_mse(tape, outputs, (double[]){1, 3, -1}, 3), 3);
    expect_gradients("outputs", outputs, (double[]){0, -2, 0}, 3);

    gr_given("count = 0");
    gr_value_mse(tape, outputs, NULL, 0);
    expect_refusal();
}

static void check_neuron(void) {
    const double logistic = 1 / (1 + exp(0.5));
    const struct {
        const char *name;
        double result, slope;
    } kinds[] = {[GR_NEURON_LINEAR] = {"LINEAR", -0.5, 1},
                 [GR_NEURON_RELU] = {"RELU", 0, 0},
                 [GR_NEURON_TANH] = {"TANH", tanh(-0.5), pow(cosh(0.5), -2)},
                 [GR_NEURON_SIGMOID] = {"SIGMOID", logistic, logistic * (1 - logistic)}};
    for (size_t kind = 0; kind < GR_LENGTH(kinds); kind++) {
        gr_value *inputs = LEAVES(1, 2), *weights = LEAVES(3, -2), bias = *LEAVES(0.5);
        double slope = kinds[kind].slope;
        gr_given("GR_NEURON_%s, inputs = {1, 2}, weights = {3, -2}, bias = 0.5", kinds[kind].name);
        expect_value("the output", gr_neuron((gr_neuron_kind)kind, inputs, weights, 2, bias),
                     kinds[kind].result);
        expect_gradients("weights", weights, (double[]){slope, 2 * slope}, 2);
        expect_gradients("inputs", inputs, (double[]){3 * slope, -2 * slope}, 2);
        gr_expect(gr_value_grad(bias), slope, CLOSE, "the gradient of the bias");
    }
}

static void check_sgd(void) {
    gr_value *p = LEAVES(1, 2);
    gr_value_backward(gr_value_sub(gr_value_scale(p[0], 3), p[1]));
    for (int step = 0; step < 2; step++) {
        gr_given(step ? "those parameters again, and a learning rate of -1, which can_step refuses"
                      : "parameters = {1, 2} with gradients {3, -1}, learning_rate = 0.1");
        gr_expect(gr_value_sgd(tape, p, 2, step ? -1 : 0.1), step ? GR_INVALID : GR_OK, 0,
                  "the status");
        gr_expect(gr_value_data(p[0]), 0.7, CLOSE, "parameter 0");
        gr_expect(gr_value_data(p[1]), 2.1, CLOSE, "parameter 1");
    }
}

static void check_cross_entropy(void) {
    gr_value *logits = LEAVES(0, log(3), log(4));
    gr_given("logits = {0, log 3, log 4}, label = 1");
    expect_value("the loss", gr_value_cross_entropy(tape, logits, 3, 1), -log(0.375));
    expect_gradients("logits", logits, (double[]){0.125, -0.625, 0.5}, 3);

    logits = LEAVES(0, 1000, -1000);
    gr_given("logits = {0, 1000, -1000}, label = 2");
    expect_value("the loss", gr_value_cross_entropy(tape, logits, 3, 2), 2000);
    expect_gradients("logits", logits, (double[]){0, 1, -1}, 3);

    logits = LEAVES(-1000, -1000);
    gr_given("logits = {-1000, -1000}, label = 0");
    expect_value("the loss", gr_value_cross_entropy(tape, logits, 2, 0), log(2));
    for (int label = -1; label <= 2; label += 3) {
        gr_given("2 logits, label = %d", label);
        gr_value_cross_entropy(tape, logits, 2, label);
        expect_refusal();
    }
}

const gr_exercise gr_exercises[] = {
    {"hinge", check_hinge, NULL},
    {"mse", check_mse, NULL},
    {"neuron", check_neuron, NULL},
    {"sgd", check_sgd, NULL},
    {"cross-entropy", check_cross_entropy, NULL},
    {NULL, NULL, NULL},
};
