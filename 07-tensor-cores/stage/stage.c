// Chapter 07 for the harness: the ladders at each precision, and training with f16 inputs, which
// every kind of matrix unit takes.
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
    for (int i = 0; i < HALVES; i++) {
        gr_stage_device own[GR_MAX_STAGE_DEVICES];
        for (int j = 0, found = halves[i]->devices(own); j < found && count < GR_MAX_STAGE_DEVICES;
             j++)
            devices[count++] = own[j];
    }
    return count;
}

static const gr_stage_half *half_of(const char *device) {
    return halves[strncmp(device, "vulkan", strlen("vulkan")) == 0 ? HALVES - 1 : 0];
}

static bool describe_rung(const char *device, int index, gr_rung_info *info) {
    gr_gpu *gpu = half_of(device)->open(device, &(gr_error){0});
    return gpu && half_of(device)->rung(gpu, index, info);
}

static gr_job *start_gemm(const char *device, int rung, const gr_gemm_problem *problem,
                          gr_error *error) {
    gr_gpu *gpu = half_of(device)->open(device, error);
    if (gpu && half_of(device)->rung(gpu, rung, &(gr_rung_info){0}))
        return gr_gpu_gemm_job(gpu, rung, problem, error);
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
    .start_mlp = start_mlp,
    .has_adamw = true,
    .mlp_inputs = &gr_formats[GR_PRECISION_F16],
};
