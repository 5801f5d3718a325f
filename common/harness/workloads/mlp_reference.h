// The MLP in f64, with a bound beside every number on how far an f32 stage may be from it.
//
// Where a ReLU's input is within rounding of zero, a stage may rightly see either side, and its
// gradients then differ by much more than rounding. So each gradient carries the most that such
// kinks can move it. And the weights are updated with the stage's gradients, once those have
// passed, so that one such choice does not send the two down different paths.
#pragma once

#include "harness/stage.h"
#include "harness/workloads/adamw_reference.h"

typedef struct gr_estimate {
    double value;
    double rounding; // how far f32 arithmetic may move it
    double kinks;    // how far the ReLUs that could go either way may move it
} gr_estimate;

typedef struct gr_mlp_reference {
    gr_mlp_problem problem;
    const gr_number_format *inputs;         // of the stage's products, if they are not f32
    int64_t count;                          // of parameters
    int64_t offsets[GR_MAX_MLP_LAYERS + 1]; // of each layer's weights among them
    double *parameters;
    gr_adamw_moments *moments;
    int steps;
    double drift; // how far rounded updates may have moved any one of the stage's parameters
    gr_estimate *gradients;
    // For one sample: each layer's input and then the logits, the sums before each ReLU, and the
    // loss's gradient with respect to those sums.
    gr_estimate *values[GR_MAX_MLP_LAYERS + 1];
    gr_estimate *sums[GR_MAX_MLP_LAYERS + 1];
    gr_estimate *deltas[GR_MAX_MLP_LAYERS + 1];
} gr_mlp_reference;

// Free it even if this fails.
bool gr_mlp_reference_init(gr_mlp_reference *self, const gr_mlp_problem *problem, gr_error *error);
void gr_mlp_reference_free(gr_mlp_reference *self);

// Returns one sample's logits, which last until the next call.
const gr_estimate *gr_mlp_reference_forward(gr_mlp_reference *self, const float *input);

// Returns the batch's loss and leaves its gradients in `self->gradients`.
gr_estimate gr_mlp_reference_backward(gr_mlp_reference *self, const gr_batch *batch);

// One step of the problem's optimizer.
void gr_mlp_reference_update(gr_mlp_reference *self, const float *gradients);
