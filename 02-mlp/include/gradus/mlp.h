// Neural networks on scalar values: neurons, layers, the multi-layer perceptron, losses and SGD.
// Failures stick to the tape, as in <gradus/value.h>.
#pragma once

#include <gradus/value.h>

// ---- Neurons and layers

typedef enum gr_neuron_kind {
    GR_NEURON_LINEAR = 0,
    GR_NEURON_RELU = 1,
    GR_NEURON_TANH = 2,
    GR_NEURON_SIGMOID = 3,
} gr_neuron_kind;

// bias + Σ inputs[i] × weights[i], through the activation that `kind` names.
GR_API gr_value gr_neuron(gr_neuron_kind kind, const gr_value *inputs, const gr_value *weights,
                          size_t count, gr_value bias);

// `output_count` neurons that read the same inputs. `parameters` holds a row of weights for each
// neuron, then their biases. `outputs` must not overlap the other arrays.
GR_API void gr_neuron_layer(gr_neuron_kind kind, const gr_value *parameters, const gr_value *inputs,
                            size_t input_count, gr_value *outputs, size_t output_count);

// ---- The multi-layer perceptron

typedef struct gr_mlp gr_mlp;

// `widths` is the input's, then each layer's output's. The last layer is linear, and the others are
// of the kind `hidden`. The parameters are new leaves of `tape`, so take its mark after this call.
// On failure returns NULL, and the tape says why.
GR_API gr_mlp *gr_mlp_create(gr_tape *tape, const size_t *widths, size_t width_count,
                             gr_neuron_kind hidden, uint64_t seed);
GR_API void gr_mlp_destroy(gr_mlp *mlp); // leaves the tape alone

// Layer after layer, each as gr_neuron_layer takes them. The array belongs to the MLP.
GR_API const gr_value *gr_mlp_parameters(const gr_mlp *mlp);
GR_API size_t gr_mlp_parameter_count(const gr_mlp *mlp);

// Records one sample on the tape. The counts must be the first width and the last.
// If they are not, or `mlp` is NULL, the outputs are failed values.
GR_API void gr_mlp_forward(gr_mlp *mlp, const double *inputs, size_t input_count, gr_value *outputs,
                           size_t output_count);

// ---- The loss of one sample

// The mean of (outputs[i] − targets[i])².
GR_API gr_value gr_value_mse(gr_tape *tape, const gr_value *outputs, const double *targets,
                             size_t count);
// max(0, 1 − label × score), for a label of −1 or 1.
GR_API gr_value gr_value_hinge(gr_value score, int label);
// −log(softmax(logits)[label]), for a label from 0 to count − 1.
GR_API gr_value gr_value_cross_entropy(gr_tape *tape, const gr_value *logits, size_t count,
                                       int64_t label);

// ---- Gradient descent

// Moves each parameter by −learning_rate × its gradient, or none of them if the tape has failed, if
// one is not a leaf of it, or if a gradient is infinite or NaN. The gradients stay until
// gr_tape_zero_grads.
GR_API gr_status gr_value_sgd(gr_tape *tape, const gr_value *parameters, size_t count,
                              double learning_rate);
