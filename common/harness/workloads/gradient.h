// The `gradient` workload: the value and gradient of the expression in stage.h.
#pragma once

#include "harness/workloads/workload.h"

extern const gr_workload gr_gradient_workload;

// The expression's g, dg/da and dg/db in f64.
void gr_gradient_reference(double a, double b, double *result);

// Checks the target at a = −4, b = 2 and returns the job, or NULL. `*value` is the target's g.
gr_job *gr_checked_gradient(const gr_target *target, double *value, double *max_error,
                            gr_error *error);
