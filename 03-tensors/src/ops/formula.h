// Short names for maps, so that a derivative reads like its formula. None of them is recorded.
#pragma once

#include "tensor/compute.h"

#define add(a, b) gr_map(GR_MAP_ADD, a, b)
#define sub(a, b) gr_map(GR_MAP_SUB, a, b)
#define mul(a, b) gr_map(GR_MAP_MUL, a, b)
#define divide(a, b) gr_map(GR_MAP_DIV, a, b)
#define mul_add(a, b, c) gr_map(GR_MAP_MUL_ADD, a, b, c)

// gr_affine_map(x, 2, 1) is 2x + 1, in one pass.
gr_tensor *gr_affine_map(gr_tensor *x, double factor, double term);

// op(x, value)
gr_tensor *gr_map_with(gr_map_op op, gr_tensor *x, double value);

// 1 / (1 + exp(−x))
gr_tensor *gr_logistic(gr_tensor *x);

// x − max(x) along `axes`. Softmax is the same after this shift, and no exponential overflows.
gr_tensor *gr_below_maximum(gr_tensor *x, unsigned axes);
