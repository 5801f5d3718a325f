// A workload is one kind of work that stages can be given. Each has its files in this folder and a
// line in `gr_workloads`, from which the stage tests and the benchmarks take everything.
#pragma once

#include "harness/stage.h"

// One device of one stage.
typedef struct gr_target {
    const gr_stage *stage;
    gr_stage_device device;
    const gr_oracle *oracle; // `chain` and `transformer` need one to check against
} gr_target;

// Fills in up to GR_MAX_STAGE_DEVICES targets, unavailable ones too, and returns how many.
int gr_stage_targets(const gr_stage *stage, gr_target *targets);

// Whether the target can afford the tensor workloads at their full size.
bool gr_target_is_fast(const gr_target *target);

bool gr_target_is_real_gpu(const gr_target *target);

// Runs a job once and brings its results home.
bool gr_job_finish(gr_job *job, gr_error *error);

// Cuts numbers below 1 down to what the format holds, so that a rung's inputs need no rounding.
void gr_shorten(float *values, int64_t count, const gr_number_format *format);

typedef struct gr_workload gr_workload;

// One benchmark.
typedef struct gr_case {
    const gr_workload *workload;
    gr_target target;
    int variant;                    // the workload's own: a rung, an optimizer
    int64_t size;                   // the workload's own: a side, a row of its table of shapes
    const char *rung;               // its name, if the workload is a ladder
    const gr_number_format *inputs; // the rung's
    bool is_baseline;
    bool extra;     // only a sweep has it
    bool once;      // too slow to repeat: its time is that of the checked run
    double bytes;   // that one run moves, if memory is what bounds it
    double flops;   // of one run, or 0 where they mean nothing
    char name[160]; // workload/chapter/device, then the workload's own parts
} gr_case;

typedef struct gr_cases {
    gr_case *items;
    size_t count, capacity;
} gr_cases;

// Appends a case. Its `name` holds the workload's own parts, such as "/packing/512".
bool gr_cases_add(gr_cases *cases, gr_case item, gr_error *error);

struct gr_workload {
    const char *name;
    bool (*offered)(const gr_stage *stage);
    // Checks the target on every awkward input that the workload knows.
    bool (*test)(const gr_target *target, gr_error *error);
    // Appends the target's benchmarks.
    bool (*list)(const gr_target *target, gr_cases *cases, gr_error *error);
    // Sets a case up, runs it and checks the result. Only a case that passes yields a job to time.
    gr_job *(*prepare)(const gr_case *item, double *max_error, gr_error *error);
};

extern const gr_workload *const gr_workloads[]; // ends with NULL
