// What the reduction ladder's kernels are given. The host, in C, and the kernels both include this.
#pragma once

#include "pointer.h"

enum { GR_SUM_THREADS = 256 }; // in a block

// Adds the values to `*total`, which the host has set to zero.
typedef struct gr_cuda_sum {
    int64_t count;
    GR_DEVICE_POINTER(const float) values;
    GR_DEVICE_POINTER(float) total;
} gr_cuda_sum;
