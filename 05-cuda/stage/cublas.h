// cuBLAS, the GEMM ladder's baseline. It is opened at the first use and never linked, so a build
// needs neither the library nor its headers. It does not run on gpusim.
#pragma once

#include "device/cuda_device.h"
#include "gemm/problem.h"
#include "gpu/product.h"

// Whether the library can be opened: by the loader's own search, or in $CUDA_HOME, $CUDA_PATH,
// $CONDA_PREFIX or /usr/local/cuda.
bool gr_cublas_installed(void);

// Queues a product in true f32, of sizes above 0. `*handle` starts as NULL, and belongs to the
// device from then on.
bool gr_cublas_gemm(gr_cuda_device *device, void **handle, gr_cuda_gemm problem, gr_error *error);

// The same on tensor cores, for chapter 07, with sums in f32. There is no batch. A and B hold that
// precision and may lie either way round, and C is row-major.
bool gr_cublas_mixed_gemm(gr_cuda_device *device, void **handle, const gr_gpu_product *product,
                          gr_precision precision, gr_error *error);
