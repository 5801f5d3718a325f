// The benchmark that is only counted.
#include "harness/bench/costs.h"

#include "base/alloc.h"

#include <string.h>

static const gr_transformer_shape gpt2 = {.vocabulary = 50257,
                                          .context = 1024,
                                          .width = 768,
                                          .heads = 12,
                                          .layers = 12,
                                          .batch = 8,
                                          .time = 1024};

typedef struct cost_job {
    gr_job job;
    uint64_t counts[GR_COUNTERS];
} cost_job;

// The benchmarks read an emulator's totals before and after a run, and so they do these.
static uint64_t totals[GR_COUNTERS];

static unsigned read_totals(uint64_t *copy) {
    memcpy(copy, totals, sizeof totals);
    return 1U << GR_LAUNCHES | 1U << GR_OPERATIONS | 1U << GR_BYTES_MOVED | 1U << GR_PEAK_BYTES;
}

static bool run(gr_job *job, gr_error *error) {
    (void)error;
    for (int i = 0; i < GR_COUNTERS; i++)
        totals[i] += ((cost_job *)job)->counts[i];
    return true;
}

static void destroy(gr_job *job) {
    gr_free(job);
}

// A count that is too low would pass the gate as an improvement. But each matrix takes part in
// three products, of a multiply-add for each weight and token. And AdamW reads and writes each
// weight and its two moments, in f32.
static bool is_possible(const uint64_t *counts, gr_error *error) {
    int64_t weights = (gpt2.vocabulary + 12 * gpt2.width * gpt2.layers) * gpt2.width;
    return (counts[GR_OPERATIONS] >= (uint64_t)(6 * weights * gpt2.batch * gpt2.time) &&
            counts[GR_BYTES_MOVED] >= (uint64_t)(24 * weights) &&
            counts[GR_PEAK_BYTES] >= (uint64_t)(12 * weights)) ||
           gr_fail(error, GR_INVALID, "the counts are below what any such step needs");
}

static gr_job *prepare(const gr_case *item, double *max_error, gr_error *error) {
    *max_error = 0;
    cost_job *self = gr_alloc(1, sizeof *self);
    if (!self) {
        gr_no_memory(error);
        return NULL;
    }
    self->job = (gr_job){.run = run, .destroy = destroy};
    if (item->target.stage->count_step(&gpt2, self->counts, error) &&
        is_possible(self->counts, error))
        return &self->job;
    gr_free(self);
    return NULL;
}

bool gr_list_costs(const gr_target *target, gr_cases *cases, gr_error *error) {
    static const gr_workload workload = {.name = "cost", .prepare = prepare};
    if (!target->stage->count_step || strcmp(target->device.name, "gpusim:0") != 0)
        return true;
    gr_case item = {
        .workload = &workload, .target = *target, .name = "/gpt2-124m-8x1024-bf16-on-h100"};
    item.target.device.count = read_totals;
    return gr_cases_add(cases, item, error);
}
