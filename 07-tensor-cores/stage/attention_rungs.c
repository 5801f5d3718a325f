// The attention ladder's rungs on tensor cores for the harness: each that the device has, in each
// type. Chapter 05's stage has the rungs below them.
#include "attention_rungs.h"

#include "attention/half_attention.h"
#include "backend/cuda_backend.h"
#include "cuda_gpu.h"
#include "halves.h"

#include <stdio.h>
#include <string.h>

enum { MOST_RUNGS = 4, LONGEST = 8192 };

typedef struct choice {
    gr_gpu *gpu;
    char name[32];
    gr_gpu_attention_rung rung;
    gr_dtype dtype;
} choice;

// The result lasts, since a job and a report keep pointers into it.
static const choice *choose(const char *device, int index, gr_error *error) {
    static choice choices[2 * MOST_RUNGS];
    bool on_vulkan = strncmp(device, "vulkan", strlen("vulkan")) == 0;
    gr_gpu *gpu = on_vulkan ? NULL : gr_gpu_named(&gr_mma_half, gr_cuda_stage_open, device, error);
    for (int i = 0; gpu && i < 2 * gr_half_attention_ladder_length; i++) {
        const gr_half_attention_rung *rung =
            &gr_half_attention_ladder[i % gr_half_attention_ladder_length];
        gr_dtype dtype = i < gr_half_attention_ladder_length ? GR_F16 : GR_BF16;
        if (gr_has_attention_rung((gr_cuda_device *)gpu->device, rung, dtype) && index-- == 0) {
            choice *c = &choices[i];
            *c = (choice){gpu, "", {c->name, &rung->kernels}, dtype};
            snprintf(c->name, sizeof c->name, "%s-%s", rung->name,
                     dtype == GR_F16 ? "f16" : "bf16");
            return c;
        }
    }
    gr_fail(error, GR_INVALID, "the ladder on %s has no such rung", device);
    return NULL;
}

bool gr_describe_half_attention(const char *device, int index, gr_rung_info *info) {
    const choice *c = choose(device, index, &(gr_error){0});
    if (c)
        *info = (gr_rung_info){
            .name = c->name,
            .largest_size = LONGEST,
            .inputs = &gr_formats[c->dtype == GR_F16 ? GR_PRECISION_F16 : GR_PRECISION_BF16]};
    return c;
}

gr_job *gr_start_half_attention(const char *device, int rung, const gr_attention_problem *problem,
                                gr_error *error) {
    const choice *c = choose(device, rung, error);
    return c ? gr_gpu_attention_job(c->gpu, &gr_cuda_kernels, &c->rung, c->dtype, problem, error)
             : NULL;
}
