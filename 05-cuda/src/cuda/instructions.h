// The host's half of the instructions other than matmul. Each queues its launches and returns.
// A view's buffer is a gr_cuda_buffer.
#pragma once

#include "cuda/device.h"
#include "tensor/instruction.h"

bool gr_cuda_map(gr_cuda_device *device, const gr_instruction *instruction, gr_error *error);
bool gr_cuda_reduce(gr_cuda_device *device, const gr_instruction *instruction, gr_error *error);
bool gr_cuda_gather(gr_cuda_device *device, const gr_instruction *instruction, gr_error *error);
bool gr_cuda_scatter_add(gr_cuda_device *device, const gr_instruction *instruction,
                         gr_error *error);
