// How far each result of a chain may be from the exact one, if it is computed in f32.
#pragma once

#include "harness/stage.h"

// Each fills in a bound for every element of the output and of the inputs' gradients, from the
// problem's inputs alone. The arrays start as zeros.
typedef void gr_chain_bounds(const gr_chain_problem *problem, double *output,
                             double *const *gradients);

gr_chain_bounds gr_gelu_bounds, gr_softmax_bounds, gr_layer_norm_bounds;
