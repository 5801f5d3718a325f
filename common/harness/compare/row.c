// Checks one device of one stage, and then times it.
#include "harness/compare/compare.h"

#include "base/clock.h"
#include "harness/workloads/gradient.h"
#include "harness/workloads/mlp.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_SAMPLES = 101 };
#define SHORTEST_SAMPLE 1e-3 // seconds: long enough to drown the cost of reading the clock
#define TIME_BUDGET 0.25     // seconds

static int by_value(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

// The median seconds of one run, or NaN if a run fails. The check has warmed the job up. An
// emulator's time says little and costs much, so the check's own will do, or else one sample.
static double time_job(gr_job *job, bool emulated, gr_error *error) {
    if (emulated && job->checked_seconds > 0)
        return job->checked_seconds;
    double samples[MOST_SAMPLES];
    int count = 0;
    int64_t runs = 1;
    double deadline = gr_seconds() + TIME_BUDGET;
    while (count == 0 || (!emulated && count < MOST_SAMPLES && gr_seconds() < deadline)) {
        double start = gr_seconds();
        for (int64_t i = 0; i < runs; i++)
            if (!job->run(job, error))
                return NAN;
        double elapsed = gr_seconds() - start;
        if (elapsed < SHORTEST_SAMPLE)
            runs *= 2;
        else
            samples[count++] = elapsed / (double)runs;
    }
    qsort(samples, (size_t)count, sizeof samples[0], by_value);
    return samples[count / 2];
}

static const gr_row *last_ranked(const gr_row *rows, size_t count, const gr_workload *workload) {
    while (count--) {
        const gr_row *row = &rows[count];
        if (row->status == GR_ROW_OK && row->workload == workload && !row->target.device.emulated)
            return row;
    }
    return NULL;
}

const gr_row *gr_last_trainer(const gr_row *rows, size_t count) {
    return last_ranked(rows, count, &gr_mlp_workload);
}

static gr_row blank_row(const char *chapter, gr_row_status status) {
    return (gr_row){.chapter = chapter,
                    .status = status,
                    .value = NAN,
                    .max_error = NAN,
                    .step_ms = NAN,
                    .speedup = NAN};
}

gr_row gr_skipped_row(const char *chapter, const char *reason) {
    gr_row row = blank_row(chapter, GR_ROW_SKIPPED);
    gr_fail(&row.why, GR_UNSUPPORTED, "%s", reason);
    return row;
}

static gr_job *check(gr_row *row, const gr_task *task, double *max_error) {
    const gr_target *target = &row->target;
    if (target->stage->start_mlp) {
        row->workload = &gr_mlp_workload;
        gr_job *job = gr_checked_mlp(target, &task->problem, task->batches, GR_COMPARE_STEPS,
                                     row->losses, max_error, &row->why);
        row->loss_count = job ? GR_COMPARE_STEPS : 0;
        return job;
    }
    row->workload = &gr_gradient_workload;
    return gr_checked_gradient(target, &row->value, max_error, &row->why);
}

gr_row gr_measure_row(const gr_target *target, const gr_task *task, const gr_row *rows,
                      size_t count) {
    const gr_stage *stage = target->stage;
    const char *obstacle = target->device.unavailable;
    if (!*obstacle && !stage->start_mlp && !stage->start_gradient)
        obstacle = "it runs neither mlp nor gradient";
    gr_row row = *obstacle ? gr_skipped_row(stage->chapter, obstacle)
                           : blank_row(stage->chapter, GR_ROW_FAILED);
    row.target = *target;
    double max_error = 0;
    gr_job *job = *obstacle ? NULL : check(&row, task, &max_error);
    if (!job)
        return row;
    row.step_ms = 1e3 * time_job(job, target->device.emulated, &row.why);
    job->destroy(job);
    if (isnan(row.step_ms))
        return row;

    row.status = GR_ROW_OK;
    row.max_error = max_error;
    const gr_row *before = last_ranked(rows, count, row.workload);
    if (before && !target->device.emulated)
        row.speedup = before->step_ms / row.step_ms;
    return row;
}
