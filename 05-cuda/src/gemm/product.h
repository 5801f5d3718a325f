// The host's half of the top GEMM rung: it chooses a kernel, and packs what that cannot read.
#pragma once

#include "cuda/device.h"
#include "gemm/problem.h"
#include "tensor/instruction.h"

typedef enum gr_cuda_path {
    GR_CUDA_BEST_PATH,
    GR_CUDA_LARGE_TILES,
    GR_CUDA_SMALL_TILES,
} gr_cuda_path;

// Queues the product. A and B hold `dtype`, and f32 is rounded to `precision`; C is f32, and is not
// empty. `c_takes_vectors` is worked out here.
bool gr_cuda_multiply(gr_cuda_device *device, gr_cuda_product product, gr_dtype dtype,
                      gr_precision precision, gr_cuda_path path, gr_error *error);

// Sets `c_takes_vectors`, having first turned the product into Cᵀ = Bᵀ·Aᵀ if asked.
gr_cuda_product gr_cuda_orient(gr_cuda_product product, bool transpose);

// The back end's matmul instruction, with an f32 output.
gr_cuda_product gr_cuda_product_of(const gr_instruction *work);
bool gr_cuda_matmul(gr_cuda_device *device, const gr_instruction *instruction, gr_error *error);
