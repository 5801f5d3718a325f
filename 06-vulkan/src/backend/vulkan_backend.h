// The `vulkan` back end, which serves the devices vulkan:N.
#pragma once

#include "device/vulkan_device.h"
#include "gpu/gpu_backend.h"

extern const gr_driver gr_vulkan_driver;
extern const gr_gpu_kernels gr_vulkan_kernels;
extern const gr_attention_kernels gr_vulkan_attention;

// The device behind a back end, or NULL if that is of another kind.
gr_vulkan_device *gr_vulkan_device_of(gr_backend *backend);

// ---- gemm.c

enum { GR_VULKAN_SKINNY_ROWS = 4 }; // skinny.comp's most_rows

// The table's entries for products. The last serves any shader that includes gemm/product.glsl.
gr_gpu_tiling gr_vulkan_skinny(const gr_gpu_product *product);
gr_gpu_tiling gr_vulkan_tiles(const gr_gpu_device *device, const gr_gpu_product *product,
                              gr_gpu_path path);
bool gr_vulkan_dispatch_gemm(gr_gpu_device *device, gr_gpu_work work, const gr_gpu_product *product,
                             gr_error *error);
