// A stage's `attention_rung` and `start_attention`, for the rungs on CUDA's tensor cores.
#pragma once

#include "harness/stage.h"

bool gr_describe_half_attention(const char *device, int index, gr_rung_info *info);
gr_job *gr_start_half_attention(const char *device, int rung, const gr_attention_problem *problem,
                                gr_error *error);
