// Chapter 08 for the harness: the engine's workloads again, on "fused:" and each device.
#include "engine_stage.h"

#ifdef GR_WITH_CUDA
#include "cuda_gpu.h"
#endif
#ifdef GR_WITH_VULKAN
#include "vulkan_gpu.h"
#endif

#include <stdio.h>

// The harness trains on the last that is real, so the best kind comes last.
static int list_devices(gr_stage_device *devices) {
    static int (*const kinds[])(gr_stage_device *) = {
        gr_host_devices,
#ifdef GR_WITH_VULKAN
        gr_vulkan_stage_devices,
#endif
#ifdef GR_WITH_CUDA
        gr_cuda_stage_devices,
#endif
    };
    int count = 0;
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        gr_stage_device own[GR_MAX_STAGE_DEVICES];
        for (int j = 0, found = kinds[i](own); j < found && count < GR_MAX_STAGE_DEVICES; j++)
            devices[count++] = own[j];
    }
    return count;
}

typedef struct device_name {
    char text[48];
} device_name;

static device_name fused(const char *device) {
    device_name name;
    snprintf(name.text, sizeof name.text, "fused:%s", device);
    return name;
}

static gr_trainer *start_mlp(const char *device, const gr_mlp_problem *problem, gr_error *error) {
    return gr_engine_start_mlp(fused(device).text, problem, error);
}

static gr_job *start_chain(const char *device, const gr_chain_problem *problem, gr_error *error) {
    return gr_engine_start_chain(fused(device).text, problem, error);
}

static gr_job *start_transformer(const char *device, const gr_transformer_problem *problem,
                                 gr_error *error) {
    return gr_engine_start_transformer(fused(device).text, problem, error);
}

const gr_stage gr_fusion_stage = {
    .chapter = "08-fusion-codegen",
    .devices = list_devices,
    .start_mlp = start_mlp,
    .has_adamw = true,
    .start_chain = start_chain,
    .start_transformer = start_transformer,
};
