// Chapter 05 for the harness: the ladders with their baselines, and the engine on CUDA.
#include "cublas.h"
#include "cuda_gpu.h"
#include "engine_stage.h"
#include "harness/gpu/gpu_stage.h"
#include "ladder/cuda_ladders.h"

#include <string.h>

// gpusim can stand in for NVIDIA's driver too, so the name alone does not tell.
static bool has_cublas(const char *device) {
    gr_cuda_api api;
    return strncmp(device, "cuda", strlen("cuda")) == 0 &&
           gr_cuda_load("cuda", &api, &(gr_error){0}) && !api.emulated && gr_cublas_installed();
}

static bool queue_cublas(gr_gpu *gpu, const gr_gpu_product *product, gr_error *error) {
    return gr_cublas_gemm((gr_cuda_device *)gpu->device, &gpu->blas,
                          gr_cuda_dense_arguments(product), error);
}

static const gr_gpu_stage on_cuda = {
    .open = gr_cuda_stage_open,
    .ladders = &gr_cuda_ladders,
    .largest_size = 4096,
    .largest_top_size = 8192,
    .blas_name = "cublas",
    .has_blas = has_cublas,
    .blas = queue_cublas,
};
GR_DEFINE_GPU_LADDERS(&on_cuda)

const gr_stage gr_cuda_stage = {
    .chapter = "05-cuda",
    .devices = gr_cuda_stage_devices,
    GR_GPU_LADDERS,
    GR_ENGINE_WORKLOADS,
};
