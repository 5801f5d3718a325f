// The table of workloads, and what they share.
#include "harness/workloads/workload.h"

#include "base/alloc.h"
#include "harness/workloads/attention.h"
#include "harness/workloads/chain.h"
#include "harness/workloads/gemm.h"
#include "harness/workloads/gradient.h"
#include "harness/workloads/mlp.h"
#include "harness/workloads/quantized.h"
#include "harness/workloads/reduce.h"
#include "harness/workloads/transformer.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

const gr_workload *const gr_workloads[] = {
    &gr_gradient_workload,  &gr_gemm_workload,        &gr_reduce_workload,
    &gr_attention_workload, &gr_quantized_workload,   &gr_mlp_workload,
    &gr_chain_workload,     &gr_transformer_workload, NULL,
};

int gr_stage_targets(const gr_stage *stage, gr_target *targets) {
    gr_stage_device devices[GR_MAX_STAGE_DEVICES] = {0};
    int count = stage->devices(devices);
    for (int i = 0; i < count; i++)
        targets[i] = (gr_target){.stage = stage, .device = devices[i]};
    return count;
}

bool gr_target_is_fast(const gr_target *target) {
    return !target->device.slow && !target->device.emulated;
}

bool gr_target_is_real_gpu(const gr_target *target) {
    return target->device.gpu && !target->device.emulated;
}

bool gr_job_finish(gr_job *job, gr_error *error) {
    return job->run(job, error) && (!job->fetch || job->fetch(job, error));
}

void gr_shorten(float *values, int64_t count, const gr_number_format *format) {
    double least = ldexp(format->finest, format->bits);
    for (int64_t i = 0; i < count; i++) {
        uint32_t bits;
        float value = fabsf(values[i]) < least ? 0 : values[i];
        memcpy(&bits, &value, sizeof bits);
        bits &= UINT32_MAX << (FLT_MANT_DIG - format->bits);
        memcpy(&values[i], &bits, sizeof bits);
    }
}

bool gr_cases_add(gr_cases *cases, gr_case item, gr_error *error) {
    gr_case *items = gr_grow(cases->items, &cases->capacity, cases->count + 1, sizeof *items);
    if (!items)
        return gr_fail(error, GR_NO_MEMORY, "out of memory");
    cases->items = items;
    gr_case *added = &items[cases->count++];
    *added = item;
    snprintf(added->name, sizeof added->name, "%s/%s/%s%.64s", item.workload->name,
             item.target.stage->chapter, item.target.device.name, item.name);
    return true;
}
