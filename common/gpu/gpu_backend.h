// The back end of every GPU: a device, and a table of kernels for it.
#pragma once

#include "backend/backend.h"
#include "gpu/kernels.h"

// Takes the device over, even if this fails. The description is the caller's to write.
gr_backend *gr_gpu_open_backend(gr_gpu_device *device, const gr_gpu_kernels *kernels,
                                gr_error *error);

// The device behind a back end, or NULL if that is no GPU's. Its buffers are gr_gpu_buffers.
gr_gpu_device *gr_gpu_device_of(gr_backend *backend);

// Runs a matmul instruction, with the epilogue unless that is NULL.
bool gr_gpu_matmul(gr_backend *backend, const gr_instruction *matmul,
                   const gr_gpu_epilogue *epilogue, gr_error *error);
