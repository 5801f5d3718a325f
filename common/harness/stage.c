// What the stages that run on the host share.
#include "harness/stage.h"

#include "base/alloc.h"

#include <string.h>

typedef struct host_gemm_job {
    gr_job job;
    gr_host_gemm *multiply;
    gr_gemm_problem problem;
} host_gemm_job;

static bool run_host_gemm(gr_job *job, gr_error *error) {
    host_gemm_job *self = (host_gemm_job *)job;
    return self->multiply(&self->problem, error);
}

static void destroy_host_gemm(gr_job *job) {
    gr_free(job);
}

gr_job *gr_host_gemm_job(gr_host_gemm *multiply, const gr_gemm_problem *problem, gr_error *error) {
    host_gemm_job *self = gr_alloc(1, sizeof *self);
    if (!self) {
        gr_fail(error, GR_NO_MEMORY, "out of memory");
        return NULL;
    }
    *self =
        (host_gemm_job){{.run = run_host_gemm, .destroy = destroy_host_gemm}, multiply, *problem};
    return &self->job;
}

int gr_host_devices(gr_stage_device *devices) {
    devices[0] = (gr_stage_device){.name = "cpu"};
    return 1;
}

const char *const gr_counter_names[GR_COUNTERS] = {
    [GR_INSTRUCTIONS] = "instructions",
    [GR_SECTORS] = "sectors",
    [GR_BYTES_ASKED] = "bytes_asked",
    [GR_BANK_CONFLICTS] = "bank_conflicts",
    [GR_DIVERGENT_BRANCHES] = "divergent_branches",
    [GR_LAUNCHES] = "launches",
    [GR_BARRIERS] = "barriers",
    [GR_OPERATIONS] = "operations",
    [GR_BYTES_MOVED] = "bytes_moved",
    [GR_PEAK_BYTES] = "peak_bytes",
};

bool gr_device_is_listed(const char *list, const char *name) {
    for (const char *rest = list; rest; rest = strchr(rest, ',')) {
        rest += *rest == ',';
        if (strcspn(rest, ",") == strlen(name) && strncmp(rest, name, strlen(name)) == 0)
            return true;
    }
    return !list;
}

int gr_append_devices(gr_stage_device *devices, int count, int (*list)(gr_stage_device *)) {
    gr_stage_device own[GR_MAX_STAGE_DEVICES];
    for (int i = 0, found = list(own); i < found && count < GR_MAX_STAGE_DEVICES; i++)
        devices[count++] = own[i];
    return count;
}
