// The `reduce` workload: the sum of an array, once per rung of a ladder.
#pragma once

#include "harness/workload.h"

extern const gr_workload gr_reduce_workload;
