// The `reduce` workload: the sum of an array, once per rung of a ladder.
#pragma once

#include "harness/workloads/workload.h"

extern const gr_workload gr_reduce_workload;

// Checks one rung on `count` whole numbers at each alignment, and then on fractions.
bool gr_check_sum(const gr_target *target, int rung, int64_t count, gr_error *error);
