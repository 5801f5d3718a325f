// The benchmarks of this build and their results, as the Google Benchmark driver sees them.
#pragma once

#include "harness/bench/ceilings.h"
#include "harness/workloads/workload.h"

#include <stdio.h>

// What was measured of a case. A figure that was not is 0.
typedef struct gr_result {
    bool wanted;
    gr_job *job; // checked, while it is held
    bool kept;   // from round to round, because checking it takes long
    double max_error;
    double seconds;          // of one run, at best; never an emulator's
    double upload, download; // seconds
    int64_t batch;           // the runs that the device's clock times at once
    unsigned counted;        // a bit for each counter
    uint64_t counters[GR_COUNTERS];
} gr_result;

typedef struct gr_suite {
    const char *device; // those asked for, with commas between them, or NULL for all
    gr_target *targets; // all that can run here, in the course's order
    size_t target_count;
    int skips; // chapters and devices that cannot
    gr_cases cases;
    gr_result *results;     // one for each case
    const gr_case *current; // the one that was prepared last
    gr_error failure;       // its own
    int failures;
    const gr_case *reference; // on a GPU: the baseline whose job is held to be timed beside others
    gr_job *reference_job;
} gr_suite;

// ---- suite.c

// The sizes at which the CPU is set against the GPU.
enum { GR_DUEL_SIZES = 3 };
extern const int64_t gr_duel_sizes[GR_DUEL_SIZES];

// Finds the targets. Skips are reported on standard error. A device that was named and is missing
// is an error. Free it even on failure.
bool gr_suite_init(gr_suite *suite, const char *device, gr_error *error);
void gr_suite_free(gr_suite *suite);

bool gr_suite_wants(const gr_suite *suite, const gr_target *target);
// Whether no later chapter offers the device of this one of the suite's targets.
bool gr_suite_is_last_on_device(const gr_suite *suite, const gr_target *target);
// The last target with a GEMM ladder on the CPU, or NULL.
const gr_target *gr_suite_cpu(const gr_suite *suite);

// Lists every workload on every target that is wanted, and the ceilings. `cpu_duel` adds that
// ladder's lowest and top rungs at gr_duel_sizes, wanted or not.
bool gr_suite_list(gr_suite *suite, bool sweep, bool cpu_duel, gr_error *error);

bool gr_case_is_on(const gr_case *item, const gr_workload *workload, const gr_target *target);

// Returns the case's job, checked, or NULL with `suite->failure` set. Asking again costs nothing.
gr_job *gr_suite_prepare(gr_suite *suite, const gr_case *item);
void gr_suite_end_round(gr_suite *suite);
void gr_suite_release_all(gr_suite *suite);

gr_result *gr_suite_result(const gr_suite *suite, const gr_case *item);
// A timed case, of any size, of the baseline for this one's ladder, or NULL. A ladder that has
// none of its own borrows the first on the same model of card.
const gr_case *gr_suite_baseline(const gr_suite *suite, const gr_case *item);
// Bytes or else FLOP a second, and that as a share of the baseline's. Both are 0 if not known.
double gr_suite_rate(const gr_suite *suite, const gr_case *item);
double gr_suite_share(const gr_suite *suite, const gr_case *item);

// ---- timing.c

// Warms a job up until the GPU's clocks have risen, and finds how many runs to time at once.
bool gr_warm_up(gr_meter *meter, int64_t *batch, gr_error *error);
bool gr_time_transfers(gr_meter *meter, gr_result *result, gr_error *error);

bool gr_has_device_clock(const gr_case *item);

// What a fixed piece of work takes just now, on the same clock as the case; 0 if there is none.
double gr_time_reference(gr_suite *suite, const gr_case *item);

// ---- tables.c

void gr_print_devices(FILE *out, const gr_suite *suite);
// Sums up whatever was measured.
void gr_print_tables(FILE *out, const gr_suite *suite);

// ---- stress.c

// Loads the device that was asked for, or else each real GPU in turn, or else each emulated one.
bool gr_stress(FILE *out, const gr_suite *suite, double seconds, gr_error *error);
