// The `cuda` back end, which serves the devices cuda:N and gpusim:N.
#pragma once

#include "device/cuda_device.h"
#include "gemm/problem.h"
#include "gpu/gpu_backend.h"

extern const gr_driver gr_cuda_driver, gr_gpusim_driver;
extern const gr_gpu_kernels gr_cuda_kernels;
extern const gr_attention_kernels gr_cuda_attention;

// The device behind a back end, or NULL if that is of another kind.
gr_cuda_device *gr_cuda_device_of(gr_backend *backend);

// ---- gemm.c

// A product, and its A or B, as the GEMM kernels take them.
gr_cuda_product gr_cuda_arguments_of(const gr_gpu_product *product);
gr_cuda_operand gr_cuda_operand_of(const gr_gpu_matrix *x);

// The table's entries for products.
gr_gpu_tiling gr_cuda_skinny(const gr_gpu_product *product);
gr_gpu_tiling gr_cuda_tiles(const gr_gpu_device *device, const gr_gpu_product *product,
                            gr_gpu_path path);
bool gr_cuda_launch_gemm(gr_gpu_device *device, gr_gpu_work work, const gr_gpu_product *product,
                         gr_error *error);
bool gr_cuda_pack(gr_gpu_device *device, const gr_gpu_product *product, int which,
                  const gr_gpu_matrix *target, gr_error *error);
