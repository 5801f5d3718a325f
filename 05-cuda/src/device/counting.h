// A CUDA device that only counts, as gpu/counter.h says. It needs no driver.
#pragma once

#include "device/cuda_device.h"

// `card` is "h100", "a100", "rtx4060" or "t4": the cards that gpusim can be.
gr_cuda_device *gr_cuda_open_counting(const char *card, gr_error *error);
