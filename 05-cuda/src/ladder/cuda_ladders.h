// The SGEMM and reduction ladders on CUDA.
#pragma once

#include "backend/cuda_backend.h"
#include "harness/gpu/ladder.h"

// The blocks of a sum add their parts in the order in which they finish, so the last bits may
// differ from run to run.
extern const gr_gpu_ladders gr_cuda_ladders;

// A dense product, as the rungs below the top and cuBLAS take it.
gr_cuda_gemm gr_cuda_dense_arguments(const gr_gpu_product *product);
