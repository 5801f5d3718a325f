// Chapter 05 for the harness: both ladders with their yardsticks, and the engine on CUDA.
#include "cublas.h"
#include "cuda_gpu.h"
#include "engine_stage.h"
#include "ladder/gemm_ladder.h"
#include "ladder/reduce_ladder.h"

#include <string.h>

enum { LARGEST_SIZE = 4096, LARGEST_TOP_SIZE = 8192 };

// ---- gemm

// gpusim can stand in for NVIDIA's driver too, so the name alone does not tell.
static bool has_cublas(const char *device) {
    gr_cuda_api api;
    return strncmp(device, "cuda", strlen("cuda")) == 0 &&
           gr_cuda_load("cuda", &api, &(gr_error){0}) && !api.emulated && gr_cublas_installed();
}

static bool describe_gemm_rung(const char *device, int index, gr_rung_info *info) {
    if (index >= 0 && index < gr_cuda_gemm_ladder_length) {
        const gr_cuda_gemm_rung *rung = &gr_cuda_gemm_ladder[index];
        *info = (gr_rung_info){.name = rung->name,
                               .largest_size = rung->kernel.ptx ? LARGEST_SIZE : LARGEST_TOP_SIZE};
        return true;
    }
    *info = (gr_rung_info){.name = "cublas", .yardstick = true, .largest_size = LARGEST_TOP_SIZE};
    return index == gr_cuda_gemm_ladder_length && has_cublas(device);
}

static bool queue_gemm(gr_gpu *gpu, int rung, const gr_gemm_problem *p, const gr_gpu_array *arrays,
                       gr_error *error) {
    gr_cuda_gpu *self = (gr_cuda_gpu *)gpu;
    gr_cuda_gemm problem = {.m = p->m, .n = p->n, .k = p->k, .alpha = p->alpha, .beta = p->beta};
    problem.a = gr_cuda_address(arrays[0]);
    problem.b = gr_cuda_address(arrays[1]);
    problem.c = gr_cuda_address(arrays[2]);
    if (rung < gr_cuda_gemm_ladder_length)
        return gr_cuda_run_gemm_rung(self->device, &gr_cuda_gemm_ladder[rung], problem, error);
    // With nothing to add, only the scaling is left, and a leading dimension might be 0.
    if (p->alpha == 0 || p->m == 0 || p->n == 0 || p->k == 0)
        return gr_cuda_run_gemm_rung(self->device, &gr_cuda_gemm_ladder[0], problem, error);
    return gr_cublas_gemm(self->device, &self->cublas, problem, error);
}

// ---- reduce

static bool describe_reduce_rung(const char *device, int index, gr_rung_info *info) {
    (void)device;
    if (index >= 0 && index < gr_cuda_reduce_ladder_length) {
        *info = (gr_rung_info){.name = gr_cuda_reduce_ladder[index].name};
        return true;
    }
    *info = (gr_rung_info){.name = "copy", .yardstick = true};
    return index == gr_cuda_reduce_ladder_length;
}

static bool queue_reduce(gr_gpu *gpu, int rung, const gr_reduce_problem *p,
                         const gr_gpu_array *arrays, gr_error *error) {
    gr_cuda_device *device = ((gr_cuda_gpu *)gpu)->device;
    CUdeviceptr values = gr_cuda_address(arrays[0]), output = gr_cuda_address(arrays[1]);
    if (rung < gr_cuda_reduce_ladder_length)
        return gr_cuda_run_reduce_rung(device, &gr_cuda_reduce_ladder[rung],
                                       (gr_cuda_sum){p->count, values, output}, error);
    return p->count == 0 || (gr_cuda_enter(device, error) &&
                             GR_CUDA_CALL(device->api, error, cuMemcpyDtoDAsync, output, values,
                                          (size_t)p->count * sizeof(float), device->stream));
}

// ---- The stage

static gr_gpu *open_gpu(const char *device, bool has_rung, gr_error *error) {
    static gr_cuda_gpus gpus;
    if (!has_rung) {
        gr_fail(error, GR_INVALID, "the ladder on %s has no such rung", device);
        return NULL;
    }
    gr_cuda_gpu *self = gr_cuda_gpu_named(&gpus, device, error);
    if (!self)
        return NULL;
    self->gpu.gemm = queue_gemm;
    self->gpu.reduce = queue_reduce;
    return &self->gpu;
}

static gr_job *start_gemm(const char *device, int rung, const gr_gemm_problem *problem,
                          gr_error *error) {
    gr_rung_info info;
    gr_gpu *gpu = open_gpu(device, describe_gemm_rung(device, rung, &info), error);
    return gpu ? gr_gpu_gemm_job(gpu, rung, problem, error) : NULL;
}

static gr_job *start_reduce(const char *device, int rung, const gr_reduce_problem *problem,
                            gr_error *error) {
    gr_rung_info info;
    gr_gpu *gpu = open_gpu(device, describe_reduce_rung(device, rung, &info), error);
    return gpu ? gr_gpu_reduce_job(gpu, rung, info.yardstick, problem, error) : NULL;
}

const gr_stage gr_cuda_stage = {
    .chapter = "05-cuda",
    .devices = gr_cuda_stage_devices,
    .rung = describe_gemm_rung,
    .start_gemm = start_gemm,
    .reduce_rung = describe_reduce_rung,
    .start_reduce = start_reduce,
    GR_ENGINE_WORKLOADS,
};
