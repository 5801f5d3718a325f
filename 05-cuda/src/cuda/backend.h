// The `cuda` back end, which serves the devices cuda:N and gpusim:N.
#pragma once

#include "cuda/device.h"
#include "tensor/backend.h"

extern const gr_driver gr_cuda_driver, gr_gpusim_driver;

// The device behind a back end, or NULL if that is of another kind. Its buffers are
// gr_cuda_buffers.
gr_cuda_device *gr_cuda_device_of(gr_backend *backend);
