// A neuron, a layer of neurons, and a stack of layers.
#include <gradus/mlp.h>

#include "base/alloc.h"
#include "base/random.h"
#include "scalar_tape.h"

#include <math.h>
#include <string.h>

struct gr_mlp {
    gr_tape *tape;
    gr_neuron_kind hidden;
    size_t layers;
    size_t *widths; // one more than there are layers
    size_t parameter_count;
    gr_value *parameters;
    gr_value *activations; // of the latest sample: its inputs, then each layer's outputs
};

// ---- Forward

gr_value gr_neuron(gr_neuron_kind kind, const gr_value *inputs, const gr_value *weights,
                   size_t count, gr_value bias) {
    gr_value sum = bias;
    for (size_t i = 0; i < count; i++)
        sum = gr_value_add(sum, gr_value_mul(inputs[i], weights[i]));

    switch (kind) {
    case GR_NEURON_LINEAR:
        return sum;
    case GR_NEURON_RELU:
        return gr_value_relu(sum);
    case GR_NEURON_TANH:
        return gr_value_tanh(sum);
    case GR_NEURON_SIGMOID:
        return gr_value_sigmoid(sum);
    }
    return gr_tape_fail(sum.tape, GR_INVALID, "neuron", "there is no kind %d", (int)kind);
}

void gr_neuron_layer(gr_neuron_kind kind, const gr_value *parameters, const gr_value *inputs,
                     size_t input_count, gr_value *outputs, size_t output_count) {
    const gr_value *biases = parameters + output_count * input_count;
    for (size_t j = 0; j < output_count; j++)
        outputs[j] = gr_neuron(kind, inputs, parameters + j * input_count, input_count, biases[j]);
}

static const gr_value *run_layers(gr_mlp *mlp, const double *inputs) {
    gr_value *x = mlp->activations;
    for (size_t i = 0; i < mlp->widths[0]; i++)
        x[i] = gr_value_new(mlp->tape, inputs[i]);

    const gr_value *parameters = mlp->parameters;
    for (size_t layer = 0; layer < mlp->layers; layer++) {
        size_t in = mlp->widths[layer], out = mlp->widths[layer + 1];
        gr_neuron_kind kind = layer + 1 < mlp->layers ? mlp->hidden : GR_NEURON_LINEAR;
        gr_neuron_layer(kind, parameters, x, in, x + in, out);
        parameters += out * in + out;
        x += in;
    }
    return x;
}

void gr_mlp_forward(gr_mlp *mlp, const double *inputs, size_t input_count, gr_value *outputs,
                    size_t output_count) {
    if (mlp && input_count == mlp->widths[0] && output_count == mlp->widths[mlp->layers]) {
        memcpy(outputs, run_layers(mlp, inputs), output_count * sizeof *outputs);
        return;
    }
    gr_value failed = {0};
    if (mlp)
        failed = gr_tape_fail(mlp->tape, GR_INVALID, "mlp",
                              "it maps %zu inputs to %zu outputs, not %zu to %zu", mlp->widths[0],
                              mlp->widths[mlp->layers], input_count, output_count);
    for (size_t j = 0; j < output_count; j++)
        outputs[j] = failed;
}

// ---- Making one

// Returns 0, with the tape failed, if the widths make no network.
static size_t count_parameters(gr_tape *tape, const size_t *widths, size_t width_count) {
    if (width_count < 2)
        gr_tape_fail(tape, GR_INVALID, "mlp", "it needs 2 widths or more, not %zu", width_count);
    double count = 0; // a double cannot wrap around
    for (size_t i = 0; i < width_count; i++) {
        if (widths[i] == 0)
            gr_tape_fail(tape, GR_INVALID, "mlp", "width %zu is 0", i);
        if (i > 0)
            count += ((double)widths[i - 1] + 1) * (double)widths[i];
    }
    if (count > GR_NO_NODE / 2.0)
        gr_tape_fail(tape, GR_NO_MEMORY, "mlp", "%.0f parameters do not fit on a tape", count);
    return gr_tape_status(tape) == GR_OK ? (size_t)count : 0;
}

// Weights of variance 2 / inputs keep the activations at one size through ReLU layers (He et al.,
// 2015). They must be random: neurons that start equal get equal gradients, and stay equal.
static void make_parameters(gr_mlp *mlp, uint64_t seed) {
    gr_random random = {seed};
    gr_value *next = mlp->parameters;
    for (size_t layer = 0; layer < mlp->layers; layer++) {
        size_t in = mlp->widths[layer], out = mlp->widths[layer + 1];
        double bound = sqrt(6 / (double)in);
        for (size_t i = 0; i < out * in; i++)
            *next++ = gr_value_new(mlp->tape, gr_random_uniform(&random, -bound, bound));
        for (size_t j = 0; j < out; j++)
            *next++ = gr_value_new(mlp->tape, 0);
    }
}

gr_mlp *gr_mlp_create(gr_tape *tape, const size_t *widths, size_t width_count,
                      gr_neuron_kind hidden, uint64_t seed) {
    size_t parameter_count = count_parameters(tape, widths, width_count);
    if (parameter_count == 0)
        return NULL;
    size_t activation_count = 0;
    for (size_t i = 0; i < width_count; i++)
        activation_count += widths[i];

    gr_mlp *mlp = gr_alloc(1, sizeof *mlp);
    if (mlp)
        *mlp = (gr_mlp){.tape = tape,
                        .hidden = hidden,
                        .layers = width_count - 1,
                        .widths = gr_alloc(width_count, sizeof(size_t)),
                        .parameter_count = parameter_count,
                        .parameters = gr_alloc(parameter_count, sizeof(gr_value)),
                        .activations = gr_alloc(activation_count, sizeof(gr_value))};
    if (mlp && mlp->widths && mlp->parameters && mlp->activations) {
        memcpy(mlp->widths, widths, width_count * sizeof *widths);
        make_parameters(mlp, seed);
    } else {
        gr_tape_fail(tape, GR_NO_MEMORY, "mlp", "no memory for %zu parameters", parameter_count);
    }
    if (gr_tape_status(tape) == GR_OK)
        return mlp;
    gr_mlp_destroy(mlp);
    return NULL;
}

void gr_mlp_destroy(gr_mlp *mlp) {
    if (!mlp)
        return;
    gr_free(mlp->widths);
    gr_free(mlp->parameters);
    gr_free(mlp->activations);
    gr_free(mlp);
}

const gr_value *gr_mlp_parameters(const gr_mlp *mlp) {
    return mlp ? mlp->parameters : NULL;
}

size_t gr_mlp_parameter_count(const gr_mlp *mlp) {
    return mlp ? mlp->parameter_count : 0;
}
