// The benchmarks of this build, as the Google Benchmark driver sees them.
#pragma once

#include "harness/workload.h"

typedef struct gr_suite {
    gr_cases cases;
    int skips; // chapters and devices that cannot run here
    // The case that was prepared last. Only one is held, since each may fill a device.
    const gr_case *current;
    gr_job *job;
    double max_error;
    gr_error failure;
} gr_suite;

// Lists every workload on every stage, on `device` or, if that is NULL, on all. Skips are reported
// on standard error. A device that was named and is missing is an error. Free it even on failure.
bool gr_suite_init(gr_suite *suite, const char *device, gr_error *error);
void gr_suite_free(gr_suite *suite);

// Returns the case's job, checked, or NULL with `suite->failure` set. Asking again costs nothing.
gr_job *gr_suite_prepare(gr_suite *suite, const gr_case *item);
