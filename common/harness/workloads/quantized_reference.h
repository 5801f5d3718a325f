// The `quantized` workload's inputs, and its result in f64.
#pragma once

#include "harness/stage.h"

// The same numbers each time. No activation lies near the middle between two steps of its block,
// so all right ways to round it agree, and the tolerance need not allow for a step's difference.
void gr_fill_activations(float *activations, int64_t blocks);
void gr_fill_weights(gr_q4_block *weights, int64_t blocks);

typedef struct gr_expected_output {
    double value, tolerance;
} gr_expected_output;

// Fills in tokens × outputs of those. `rounds` is the rung's `rounds_activations`.
bool gr_quantized_reference(const gr_quantized_problem *problem, bool rounds,
                            gr_expected_output *expected, gr_error *error);
