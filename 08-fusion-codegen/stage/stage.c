// Chapter 08 for the harness: the engine's workloads again, on "fused:" and each device.
#include "engine_stage.h"

#include "cost/gpt_step.h"
#include "engine_session.h"

#ifdef GR_WITH_CUDA
#include "cuda_gpu.h"
#endif
#ifdef GR_WITH_VULKAN
#include "vulkan_gpu.h"
#endif

#include <stdio.h>
#include <stdlib.h>

// The harness trains on the last that is real, so the best kind comes last.
static int list_devices(gr_stage_device *devices) {
    int count = gr_host_devices(devices);
#ifdef GR_WITH_VULKAN
    count = gr_append_devices(devices, count, gr_vulkan_stage_devices);
#endif
#ifdef GR_WITH_CUDA
    count = gr_append_devices(devices, count, gr_cuda_stage_devices);
#endif
    return count;
}

typedef struct device_name {
    char text[48];
} device_name;

// The harness checks a few steps before it times any, and both are to be of generated kernels.
static device_name fused(const char *device) {
    setenv("GRADUS_FUSE", "always", 0);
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

static bool count_step(const gr_transformer_shape *shape, uint64_t *counts, gr_error *error) {
    gr_context *context = gr_open_counter("h100");
    gr_set_precision(context, GR_PRECISION_BF16);
    gr_gpt_sizes sizes = {shape->vocabulary, shape->context, shape->width, shape->heads,
                          shape->layers};
    gr_gpt_trainer trainer = gr_start_gpt_trainer(context, sizes, shape->batch, shape->time);
    const gr_cost *cost = gr_count_gpt_step(&trainer);
    if (cost) {
        counts[GR_LAUNCHES] = (uint64_t)cost->launches;
        counts[GR_OPERATIONS] = (uint64_t)cost->operations;
        counts[GR_BYTES_MOVED] = (uint64_t)cost->bytes;
        counts[GR_PEAK_BYTES] = cost->peak_bytes;
    }
    bool counted = gr_engine_check(context, error);
    gr_close(context);
    return counted;
}

const gr_stage gr_fusion_stage = {
    .chapter = "08-fusion-codegen",
    .devices = list_devices,
    .start_mlp = start_mlp,
    .has_adamw = true,
    .start_chain = start_chain,
    .start_transformer = start_transformer,
    .count_step = count_step,
};
