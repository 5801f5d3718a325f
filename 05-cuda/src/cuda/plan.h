// From an instruction's views to a kernel's arguments and grid.
#pragma once

#include "backend/jobs.h"
#include "cuda/device.h"
#include "tensor/instruction.h"

enum { GR_MOST_BLOCKS_ALONG_Y = 65535 };

gr_cuda_array gr_cuda_array_of(const gr_view *view);

// Whole warps, and at most a few blocks for each multiprocessor; the kernel loops over the rest.
gr_cuda_grid gr_cuda_cover(const gr_cuda_device *device, int64_t threads);
