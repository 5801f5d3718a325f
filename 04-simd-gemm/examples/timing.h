// The clock of the examples that climb a ladder.
#pragma once

#include "base/clock.h"
#include "harness/workloads/workload.h"

#include <math.h>

// Checks a case, and finds the fastest of as many runs as fit in half a second, up to `most_runs`.
static inline bool time_case(const gr_case *item, int most_runs, double *seconds, gr_error *error) {
    gr_job *job = item->workload->prepare(item, &(double){0}, error);
    if (!job)
        return false;
    *seconds = job->checked_seconds;
    bool ok = true;
    double end = gr_seconds() + 0.5;
    for (int run = 0; ok && run < most_runs && gr_seconds() + *seconds < end; run++) {
        double start = gr_seconds();
        ok = job->run(job, error);
        *seconds = fmin(*seconds, gr_seconds() - start);
    }
    job->destroy(job);
    return ok;
}
