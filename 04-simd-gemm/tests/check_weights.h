// Checks a kernel for weights against f64. It needs no test library, so that it can be built for
// another processor.
#pragma once

#include "weights/weight_kernel.h"

// Tries every format. If a result is wrong, it says which on standard error.
bool weights_are_right(const gr_weight_kernel *kernel);
