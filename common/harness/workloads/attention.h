// The `attention` workload: causal attention, forward, once per rung of a ladder.
#pragma once

#include "harness/workloads/workload.h"

extern const gr_workload gr_attention_workload;

typedef struct gr_attention_shape {
    int64_t heads, length, head_size;
} gr_attention_shape;

// Checks one rung on one shape: with mild scores, with sharp ones, and with some that exp cannot
// hold. The output must be right, the inputs unchanged and no guard touched.
bool gr_check_attention(const gr_target *target, int rung, gr_attention_shape shape,
                        gr_error *error);

// The benchmark of one rung at this length, for gr_cases_add.
gr_case gr_attention_case(const gr_target *target, int rung, int64_t length);
