// The `mlp` workload: training steps from given weights on given batches.
#pragma once

#include "base/random.h"
#include "harness/workloads/workload.h"

extern const gr_workload gr_mlp_workload;

// Returns parameters for the problem's layers, for gr_free. As in PyTorch's Linear, weights and
// biases are uniform within ±1/√inputs.
float *gr_mlp_initial_parameters(const gr_mlp_problem *problem, gr_random *random, gr_error *error);

// Trains a step on each batch and holds every loss, every gradient and then the predictions to
// f64. If all pass, returns a job that trains on over the same batches, which must outlive it, and
// leaves the `steps` losses in `losses`.
gr_job *gr_checked_mlp(const gr_target *target, const gr_mlp_problem *problem,
                       const gr_batch *batches, int steps, float *losses, double *max_error,
                       gr_error *error);
