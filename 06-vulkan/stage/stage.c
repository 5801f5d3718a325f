// Chapter 06 for the harness: both ladders, and the engine on Vulkan.
#include "engine_stage.h"
#include "ladder/vulkan_gemm_ladder.h"
#include "ladder/vulkan_reduce_ladder.h"
#include "vulkan_gpu.h"

// A GPU that also drives a screen is reset if one submission takes seconds, so the slow rungs stop
// early.
enum { LARGEST_SIZE = 2048, LARGEST_TOP_SIZE = 4096 };

// ---- gemm. Vulkan has no BLAS to be a yardstick, so gradus-bench borrows another stage's.

static bool describe_gemm_rung(const char *device, int index, gr_rung_info *info) {
    (void)device;
    if (index < 0 || index >= gr_vulkan_gemm_ladder_length)
        return false;
    const gr_vulkan_gemm_rung *rung = &gr_vulkan_gemm_ladder[index];
    *info = (gr_rung_info){.name = rung->name,
                           .largest_size = rung->tiles.shader ? LARGEST_SIZE : LARGEST_TOP_SIZE};
    return true;
}

static bool queue_gemm(gr_gpu *gpu, int rung, const gr_gemm_problem *p, const gr_gpu_array *arrays,
                       gr_error *error) {
    gr_vulkan_gemm problem = gr_vulkan_gemm_of(p, arrays);
    return gr_vulkan_run_gemm_rung(((gr_vulkan_gpu *)gpu)->device, &gr_vulkan_gemm_ladder[rung],
                                   &problem, error);
}

// ---- reduce

static bool describe_reduce_rung(const char *device, int index, gr_rung_info *info) {
    (void)device;
    if (index >= 0 && index < gr_vulkan_reduce_ladder_length) {
        *info = (gr_rung_info){.name = gr_vulkan_reduce_ladder[index].name};
        return true;
    }
    *info = (gr_rung_info){.name = "copy", .yardstick = true};
    return index == gr_vulkan_reduce_ladder_length;
}

static bool queue_reduce(gr_gpu *gpu, int rung, const gr_reduce_problem *p,
                         const gr_gpu_array *arrays, gr_error *error) {
    gr_vulkan_device *device = ((gr_vulkan_gpu *)gpu)->device;
    gr_gpu_array values = arrays[0], output = arrays[1];
    if (rung < gr_vulkan_reduce_ladder_length) {
        gr_vulkan_sum sum = {p->count, values.buffer, output.buffer, values.offset, output.offset};
        return gr_vulkan_run_reduce_rung(device, &gr_vulkan_reduce_ladder[rung], &sum, error);
    }
    return p->count == 0 || gr_vulkan_copy(device, output.buffer, output.offset, values.buffer,
                                           values.offset, (size_t)p->count * sizeof(float), error);
}

// ---- The stage

static gr_gpu *open_gpu(const char *device, bool has_rung, gr_error *error) {
    static gr_vulkan_gpus gpus;
    if (!has_rung) {
        gr_fail(error, GR_INVALID, "the ladder on %s has no such rung", device);
        return NULL;
    }
    gr_vulkan_gpu *self = gr_vulkan_gpu_named(&gpus, device, error);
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

const gr_stage gr_vulkan_stage = {
    .chapter = "06-vulkan",
    .devices = gr_vulkan_stage_devices,
    .rung = describe_gemm_rung,
    .start_gemm = start_gemm,
    .reduce_rung = describe_reduce_rung,
    .start_reduce = start_reduce,
    GR_ENGINE_WORKLOADS,
};
