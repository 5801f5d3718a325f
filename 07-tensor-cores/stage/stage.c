// Chapter 07 for the harness: the ladders at each precision, and training with f16 inputs, which
// every kind of matrix unit takes.
#include "attention_rungs.h"
#include "engine_stage.h"
#include "halves.h"

#include <stdio.h>
#include <string.h>

const gr_number_format gr_formats[] = {
    [GR_PRECISION_TF32] = {"tf32", 11, 0x1p-136},
    [GR_PRECISION_BF16] = {"bf16", 8, 0x1p-133},
    [GR_PRECISION_F16] = {"f16", 11, 0x1p-24},
};

static const gr_stage_half *const halves[] = {
#ifdef GR_WITH_MMA
    &gr_mma_half,
#endif
#ifdef GR_WITH_COOPMAT
    &gr_coopmat_half,
#endif
};
enum { HALVES = sizeof halves / sizeof(void *) };

static int list_devices(gr_stage_device *devices) {
    int count = 0;
    for (int i = 0; i < HALVES; i++)
        count = gr_append_devices(devices, count, halves[i]->devices);
    return count;
}

static const gr_stage_half *half_of(const char *device) {
    return halves[strncmp(device, "vulkan", strlen("vulkan")) == 0 ? HALVES - 1 : 0];
}

static bool describe_rung(const char *device, int index, gr_rung_info *info) {
    const gr_stage_half *half = half_of(device);
    gr_gpu *gpu = gr_gpu_named(half, half->open, device, &(gr_error){0});
    return gpu && half->rung(gpu, index, info);
}

static gr_job *start_gemm(const char *device, int rung, const gr_gemm_problem *problem,
                          gr_error *error) {
    const gr_stage_half *half = half_of(device);
    gr_gpu *gpu = gr_gpu_named(half, half->open, device, error);
    if (gpu && half->rung(gpu, rung, &(gr_rung_info){0}))
        return gr_gpu_gemm_job(gpu, half->gemm, half->convert, rung, problem, error);
    gr_fail(error, GR_INVALID, "the ladder on %s has no such rung", device);
    return NULL;
}

static gr_trainer *start_mlp(const char *device, const gr_mlp_problem *problem, gr_error *error) {
    static char told[32];
    if (strcmp(told, device) != 0 && !describe_rung(device, 0, &(gr_rung_info){0})) {
        snprintf(told, sizeof told, "%s", device);
        fprintf(stderr, "%s has no matrix units: its ordinary path multiplies the rounded inputs\n",
                device);
    }
    return gr_engine_start_mixed_mlp(device, problem, GR_PRECISION_F16, error);
}

const gr_stage gr_tensor_core_stage = {
    .chapter = "07-tensor-cores",
    .devices = list_devices,
    .rung = describe_rung,
    .start_gemm = start_gemm,
#ifdef GR_WITH_MMA
    .attention_rung = gr_describe_half_attention,
    .start_attention = gr_start_half_attention,
#endif
    .start_mlp = start_mlp,
    .has_adamw = true,
    .mlp_inputs = &gr_formats[GR_PRECISION_F16],
};
