// The leading axes of a batch of matrices. The host plans it, and kernels read it.
#pragma once

#include <stdint.h>

enum { GR_BATCH_AXES = 6 };

typedef struct gr_gpu_batch {
    int rank; // no axis has size 1
    int64_t count, sizes[GR_BATCH_AXES];
} gr_gpu_batch;
