// Attention in f64, and how far from that a rung may be.
#pragma once

#include "harness/stage.h"

// Checks the problem's output. Its values must lie in [−1, 1]. `format` is the rung's, or NULL.
bool gr_attention_verify(const gr_attention_problem *problem, const gr_number_format *format,
                         double *max_error, gr_error *error);
