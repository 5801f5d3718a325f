// A course of toy stages for gradus-compare and gradus-bench. TOY_FAULT names the fault to commit.
// TOY_LACKS=mlp or TOY_LACKS=adamw takes that from every stage. With TOY_GPU set, the last stage
// is the pretend GPU. TOY_TWIN gives the one before it that GPU's ladder without its baseline, on
// a card of the model that it names.
#include "harness/stages.h"
#include "toy_stage.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static gr_stage first, plain, emulated;
static const char *twin_model;

const gr_stage_entry gr_stages[] = {
    {"01-first", &first, NULL}, {"02-absent", NULL, "install \"it\""},
    {"03-toy", &plain, NULL},   {"04-emulated", &emulated, NULL},
    {NULL, NULL, NULL},
};

const gr_stage *const gr_oracle_stage = NULL;
const char gr_compiler_version[] = "toycc 1", gr_nvcc_version[] = "1.0";

static int emulated_devices(gr_stage_device *devices) {
    devices[0] = (gr_stage_device){.name = "gpu:0", .unavailable = "there is no card"};
    devices[1] = (gr_stage_device){.name = "sim:0", .emulated = true};
    return 2;
}

static int twin_devices(gr_stage_device *devices) {
    devices[0] = (gr_stage_device){.name = "twin:0", .gpu = true, .slow = true};
    snprintf(devices[0].model, sizeof devices[0].model, "%s", twin_model);
    return 1;
}

static bool describe_twin_rung(const char *device, int index, gr_rung_info *info) {
    return toy_gpu_stage.rung(device, index, info) && !info->is_baseline;
}

static bool lacks(const char *what) {
    const char *value = getenv("TOY_LACKS");
    return value && strcmp(value, what) == 0;
}

__attribute__((constructor)) static void set_up(void) {
    const char *fault = getenv("TOY_FAULT");
    toy_fault = fault ? fault : "";
    plain = toy_stage;
    plain.has_adamw = !lacks("adamw");
    if (lacks("mlp"))
        plain.start_mlp = NULL;
    first = emulated = plain;
    first.chapter = "01-first";
    first.start_mlp = NULL;
    emulated.chapter = "04-emulated";
    emulated.devices = emulated_devices;
    if (getenv("TOY_GPU"))
        emulated = toy_gpu_stage;
    twin_model = getenv("TOY_TWIN");
    if (twin_model)
        plain = (gr_stage){.chapter = "03-toy",
                           .devices = twin_devices,
                           .rung = describe_twin_rung,
                           .start_gemm = toy_gpu_stage.start_gemm};
}
