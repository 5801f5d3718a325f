// A course of toy stages for gradus-compare and gradus-bench. TOY_FAULT names the fault to commit.
// TOY_LACKS=mlp or TOY_LACKS=adamw takes that from every stage. With TOY_GPU set, the last stage
// is the pretend GPU.
#include "harness/stages.h"
#include "toy_stage.h"

#include <stdlib.h>
#include <string.h>

static gr_stage first, plain, emulated;

const gr_stage_entry gr_stages[] = {
    {"01-first", &first, NULL}, {"02-absent", NULL, "install \"it\""},
    {"03-toy", &plain, NULL},   {"04-emulated", &emulated, NULL},
    {NULL, NULL, NULL},
};

const gr_stage *const gr_oracle_stage = NULL;

static int emulated_devices(gr_stage_device *devices) {
    devices[0] = (gr_stage_device){.name = "gpu:0", .unavailable = "there is no card"};
    devices[1] = (gr_stage_device){.name = "sim:0", .emulated = true};
    return 2;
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
}
