// Products whose B has a weight format, on any API's table of kernels, against the host's decoder.
// They take the paths that the conformance suite's products are too small or too tidy to choose.
#pragma once

#include "gpu/kernels.h"

typedef struct weight_trial {
    gr_weight_format format;
    int64_t m, n, k;
    gr_gpu_path path;
    // A and C lie column by column. B starts one block into its buffer, with a block of NaN after
    // each column.
    bool awkward;
} weight_trial;

// Fails the current test if the product is wrong. Returns the effort that its kernel states.
gr_gpu_effort check_weight_product(gr_gpu_device *device, const gr_gpu_kernels *kernels,
                                   weight_trial trial);

// Runs the tests that every API shares, and returns how many failed.
int check_weight_products(gr_gpu_device *device, const gr_gpu_kernels *kernels);
