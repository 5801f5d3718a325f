// The `chain` workload: gelu(x·a + b), softmax and layer norm, forward and backward.
#pragma once

#include "harness/workloads/workload.h"

extern const gr_workload gr_chain_workload;
