// The recorded product, for an operation that decides how its result is stored.
#pragma once

#include "tensor/core.h"

// gr_matmul of operands with two axes or more. `stored` is as in tensor/narrow.h.
gr_tensor *gr_multiply_matrices(gr_tensor *a, gr_tensor *b, gr_dtype stored);
