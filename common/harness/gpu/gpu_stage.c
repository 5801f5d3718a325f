// Opens a stage's devices, and turns its ladders into jobs.
#include "harness/gpu/gpu_stage.h"

#include <string.h>

enum { MOST_OPEN = 4 * GR_MAX_STAGE_DEVICES };

gr_gpu *gr_gpu_named(const void *owner, gr_gpu_opener *open, const char *name, gr_error *error) {
    static gr_gpu gpus[MOST_OPEN];
    for (gr_gpu *gpu = gpus; gpu < gpus + MOST_OPEN; gpu++) {
        if (!gpu->device) {
            *gpu = (gr_gpu){.owner = owner, .device = open(name, error)};
            return gpu->device ? gpu : NULL;
        }
        if (gpu->owner == owner && strcmp(gpu->device->name, name) == 0)
            return gpu;
    }
    gr_fail(error, GR_UNSUPPORTED, "the harness holds up to %d devices", MOST_OPEN);
    return NULL;
}

static gr_gpu *open_for(const gr_gpu_stage *stage, const char *device, bool has_rung,
                        gr_error *error) {
    if (has_rung)
        return gr_gpu_named(stage, stage->open, device, error);
    gr_fail(error, GR_INVALID, "the ladder on %s has no such rung", device);
    return NULL;
}

// ---- gemm

bool gr_gpu_describe_gemm(const gr_gpu_stage *stage, const char *device, int index,
                          gr_rung_info *info) {
    *info = (gr_rung_info){.largest_size = stage->largest_top_size};
    if (index >= 0 && index < stage->ladders->gemm_length) {
        const gr_gpu_gemm_rung *rung = &stage->ladders->gemm[index];
        info->name = rung->name;
        if (rung->tiling.kernel)
            info->largest_size = stage->largest_size;
        return true;
    }
    info->name = stage->blas_name;
    info->is_baseline = true;
    return index == stage->ladders->gemm_length && stage->blas && stage->has_blas(device);
}

static bool queue_gemm(gr_gpu *gpu, int rung, const gr_gpu_product *product, gr_error *error) {
    const gr_gpu_stage *stage = gpu->owner;
    bool blas = rung == stage->ladders->gemm_length;
    if (blas && product->k > 0)
        return stage->blas(gpu, product, error);
    // With nothing to add, only the scaling is left, and a BLAS would see a leading dimension of 0.
    return gr_gpu_run_gemm_rung(gpu->device, stage->ladders, blas ? 0 : rung, product, error);
}

gr_job *gr_gpu_start_gemm(const gr_gpu_stage *stage, const char *device, int rung,
                          const gr_gemm_problem *problem, gr_error *error) {
    gr_rung_info info;
    gr_gpu *gpu = open_for(stage, device, gr_gpu_describe_gemm(stage, device, rung, &info), error);
    return gpu ? gr_gpu_gemm_job(gpu, queue_gemm, NULL, rung, problem, error) : NULL;
}

// ---- reduce, whose baseline is a copy

bool gr_gpu_describe_reduce(const gr_gpu_stage *stage, int index, gr_rung_info *info) {
    if (index >= 0 && index < stage->ladders->reduce_length) {
        *info = (gr_rung_info){.name = stage->ladders->reduce[index].name};
        return true;
    }
    *info = (gr_rung_info){.name = "copy", .is_baseline = true};
    return index == stage->ladders->reduce_length;
}

static bool queue_reduce(gr_gpu *gpu, int rung, gr_gpu_span values, gr_gpu_span output,
                         gr_error *error) {
    const gr_gpu_stage *stage = gpu->owner;
    if (rung < stage->ladders->reduce_length)
        return gr_gpu_run_reduce_rung(gpu->device, stage->ladders, rung, values, output, error);
    return gr_gpu_copy(gpu->device, output.buffer, output.offset, values.buffer, values.offset,
                       values.bytes, error);
}

gr_job *gr_gpu_start_reduce(const gr_gpu_stage *stage, const char *device, int rung,
                            const gr_reduce_problem *problem, gr_error *error) {
    gr_rung_info info;
    gr_gpu *gpu = open_for(stage, device, gr_gpu_describe_reduce(stage, rung, &info), error);
    return gpu ? gr_gpu_reduce_job(gpu, queue_reduce, rung, info.is_baseline, problem, error)
               : NULL;
}

// ---- attention

bool gr_gpu_describe_attention(const gr_gpu_stage *stage, int index, gr_rung_info *info) {
    if (index < 0 || index >= stage->ladders->attention_length)
        return false;
    bool top = index == stage->ladders->attention_length - 1;
    *info = (gr_rung_info){.name = stage->ladders->attention[index].name,
                           .largest_size = top ? stage->largest_top_size : stage->largest_size};
    return true;
}

gr_job *gr_gpu_start_attention(const gr_gpu_stage *stage, const char *device, int rung,
                               const gr_attention_problem *problem, gr_error *error) {
    gr_rung_info info;
    gr_gpu *gpu = open_for(stage, device, gr_gpu_describe_attention(stage, rung, &info), error);
    return gpu ? gr_gpu_attention_job(gpu, stage->ladders->kernels,
                                      &stage->ladders->attention[rung], GR_F32, problem, error)
               : NULL;
}
