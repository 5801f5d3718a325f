// The `transformer` workload: training steps of a small GPT from given weights on given batches.
#pragma once

#include "harness/workloads/workload.h"

extern const gr_workload gr_transformer_workload;
