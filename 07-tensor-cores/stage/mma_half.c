// The CUDA ladder for the harness: each rung that the device can climb, at each precision, and
// cuBLAS on the same packed operands.
#include "cublas.h"
#include "cuda_gpu.h"
#include "halves.h"
#include "ladder/cuda_ladders.h"
#include "mma/mma_ladder.h"

#include <stdio.h>

enum { LARGEST_SIZE = 4096, LARGEST_TOP_SIZE = 8192, MOST_RUNGS = 8 };

typedef struct choice {
    const gr_mma_rung *rung; // the lowest stands in for the baseline where that cannot serve
    gr_precision precision;
    bool is_baseline;
} choice;

static bool choose(const gr_cuda_device *device, int index, choice *chosen) {
    static const gr_precision precisions[] = {GR_PRECISION_TF32, GR_PRECISION_F16,
                                              GR_PRECISION_BF16};
    int count = gr_mma_ladder_length + (!device->gpu.emulated && gr_cublas_installed());
    for (int i = 0; i < 3 * count; i++) {
        *chosen = (choice){&gr_mma_ladder[i % count % gr_mma_ladder_length], precisions[i / count],
                           i % count == gr_mma_ladder_length};
        if (!gr_mma_obstacle(device, chosen->rung, chosen->precision) && index-- == 0)
            return true;
    }
    return false;
}

static bool describe_rung(gr_gpu *gpu, int index, gr_rung_info *info) {
    static char names[GR_PRECISION_F16 + 1][MOST_RUNGS][32];
    const gr_cuda_device *device = (gr_cuda_device *)gpu->device;
    choice c;
    if (!choose(device, index, &c))
        return false;
    char *name = names[c.precision][c.is_baseline ? gr_mma_ladder_length : c.rung - gr_mma_ladder];
    snprintf(name, sizeof **names, "%s-%s", c.is_baseline ? "cublas" : c.rung->name,
             gr_formats[c.precision].name);
    bool top = c.is_baseline || c.rung >= gr_mma_best_rung(device, c.precision);
    *info = (gr_rung_info){.name = name,
                           .is_baseline = c.is_baseline,
                           .largest_size = top ? LARGEST_TOP_SIZE : LARGEST_SIZE,
                           .inputs = &gr_formats[c.precision]};
    return true;
}

static bool convert(gr_gpu *gpu, int index, const gr_gpu_product *product, int which,
                    gr_gpu_buffer **converted, gr_error *error) {
    gr_cuda_device *device = (gr_cuda_device *)gpu->device;
    gr_gpu_matrix packed = {0};
    choice c;
    bool done =
        choose(device, index, &c) &&
        (product->k == 0 || gr_mma_pack(device, product, which, c.precision, &packed, error));
    *converted = packed.buffer;
    return done;
}

static bool queue_gemm(gr_gpu *gpu, int index, const gr_gpu_product *product, gr_error *error) {
    gr_cuda_device *device = (gr_cuda_device *)gpu->device;
    choice c;
    if (!choose(device, index, &c))
        return true;
    gr_gpu_product p = *product;
    p.dtype = gr_mma_dtype(c.precision);
    for (int which = GR_A; which <= GR_B; which++) {
        p.matrices[which] = gr_mma_packed(product, which, c.precision);
        p.matrices[which].buffer = product->matrices[which].buffer;
    }
    if (!c.is_baseline || p.k == 0)
        return gr_mma_launch(device, c.rung, &p, c.precision, error);
    return gr_cublas_mixed_gemm(device, &gpu->blas, &p, c.precision, error);
}

const gr_stage_half gr_mma_half = {gr_cuda_stage_devices, gr_cuda_stage_open, describe_rung,
                                   convert, queue_gemm};
