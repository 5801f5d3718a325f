// The `quantized` workload: a linear layer whose weights are in Q4_0, once per rung of a ladder.
#pragma once

#include "harness/workloads/workload.h"

extern const gr_workload gr_quantized_workload;

typedef struct gr_quantized_shape {
    int64_t tokens, outputs, inputs;
} gr_quantized_shape;

// What is timed. For up to four tokens the weights are larger than a cache, as a model's are.
gr_quantized_shape gr_quantized_benchmark_shape(int64_t tokens);

// The benchmark of one rung on that many tokens, for gr_cases_add.
gr_case gr_quantized_case(const gr_target *target, int rung, int64_t tokens);
