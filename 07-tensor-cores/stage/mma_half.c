// The CUDA ladder for the harness: each rung that the device can climb, at each precision, and
// cuBLAS on the same packed operands.
#include "cublas.h"
#include "cuda_gpu.h"
#include "halves.h"
#include "ladder/gemm_ladder.h"
#include "mma/mma_ladder.h"

#include <stdio.h>

enum { LARGEST_SIZE = 4096, LARGEST_TOP_SIZE = 8192, MOST_RUNGS = 8 };

typedef struct choice {
    const gr_mma_rung *rung; // the lowest stands in for the yardstick where that cannot serve
    gr_precision precision;
    bool yardstick;
} choice;

static bool choose(const gr_cuda_device *device, int index, choice *chosen) {
    static const gr_precision precisions[] = {GR_PRECISION_TF32, GR_PRECISION_F16,
                                              GR_PRECISION_BF16};
    int count = gr_mma_ladder_length + (!device->emulated && gr_cublas_installed());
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
    const gr_cuda_device *device = ((gr_cuda_gpu *)gpu)->device;
    choice c;
    if (!choose(device, index, &c))
        return false;
    char *name = names[c.precision][c.yardstick ? gr_mma_ladder_length : c.rung - gr_mma_ladder];
    snprintf(name, sizeof **names, "%s-%s", c.yardstick ? "cublas" : c.rung->name,
             gr_formats[c.precision].name);
    bool top = c.yardstick || c.rung == gr_mma_best_rung(device, c.precision);
    *info = (gr_rung_info){name, c.yardstick, top ? LARGEST_TOP_SIZE : LARGEST_SIZE,
                           &gr_formats[c.precision]};
    return true;
}

static gr_cuda_product product_of(const gr_gemm_problem *p, const gr_gpu_array *arrays) {
    gr_cuda_gemm dense = {p->m,
                          p->n,
                          p->alpha == 0 ? 0 : p->k,
                          p->alpha,
                          p->beta,
                          gr_cuda_address(arrays[0]),
                          gr_cuda_address(arrays[1]),
                          gr_cuda_address(arrays[2])};
    return gr_cuda_orient(gr_cuda_dense_product(&dense), false);
}

static bool convert(gr_gpu *gpu, int index, const gr_gemm_problem *problem,
                    const gr_gpu_array *arrays, void *converted[2], gr_error *error) {
    gr_cuda_device *device = ((gr_cuda_gpu *)gpu)->device;
    gr_cuda_product p = product_of(problem, arrays);
    choice c;
    bool done = choose(device, index, &c);
    for (int which = 0; done && which < 2 && p.m && p.n; which++) {
        gr_mma_input input;
        done = gr_mma_prepare(device, c.rung, &p, which, GR_F32, c.precision, &input, error);
        converted[which] = input.scratch;
    }
    return done;
}

static bool queue_gemm(gr_gpu *gpu, int index, const gr_gemm_problem *problem,
                       const gr_gpu_array *arrays, gr_error *error) {
    gr_cuda_gpu *self = (gr_cuda_gpu *)gpu;
    gr_cuda_product p = product_of(problem, arrays);
    choice c;
    if (!choose(self->device, index, &c) || p.m == 0 || p.n == 0)
        return true;
    gr_mma_operand operands[] = {gr_mma_packed(p.m, p.k, c.precision),
                                 gr_mma_packed(p.n, p.k, c.precision)};
    operands[0].start = p.a.start;
    operands[1].start = p.b.start;
    if (!c.yardstick || p.k == 0)
        return gr_mma_launch(self->device, c.rung, &p, operands, c.precision, error);
    gr_cuda_gemm packed = {p.m, p.n, p.k, p.alpha, p.beta, p.a.start, p.b.start, p.c};
    return gr_cublas_mixed_gemm(self->device, &self->cublas, packed,
                                operands->pitch / gr_mma_element_bytes(c.precision), c.precision,
                                error);
}

static gr_gpu *open_gpu(const char *device, gr_error *error) {
    static gr_cuda_gpus gpus;
    gr_cuda_gpu *self = gr_cuda_gpu_named(&gpus, device, error);
    if (!self)
        return NULL;
    self->gpu.gemm = queue_gemm;
    self->gpu.convert = convert;
    return &self->gpu;
}

const gr_stage_half gr_mma_half = {gr_cuda_stage_devices, open_gpu, describe_rung};
