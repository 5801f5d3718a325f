// Gets a job on a GPU ready for the clock, and times the reference beside a job.
#include "harness/bench/suite.h"

#include "base/clock.h"
#include "harness/bench/reference.h"

#include <math.h>
#include <string.h>

// One launch and the events around it cost microseconds. Launches that are queued back to back
// overlap that cost with the work before them, so short ones are timed in batches.
#define SHORTEST_BATCH 2e-3  // seconds
#define WARM_UP 0.03         // seconds
#define TRANSFER_BUDGET 0.03 // seconds
enum { LARGEST_BATCH = 1024, MOST_TRANSFERS = 5, LEAST_REFERENCE_WORK = 1 << 28 };

bool gr_warm_up(gr_meter *meter, int64_t *batch, gr_error *error) {
    double total = 0;
    for (*batch = 1;;) {
        double seconds = 0;
        if (!meter->time(meter, *batch, &seconds, error))
            return false;
        total += fmax(seconds, SHORTEST_BATCH / 8); // so that a clock that stands still ends it too
        if (seconds < SHORTEST_BATCH && *batch < LARGEST_BATCH)
            *batch *= 2;
        else if (total >= WARM_UP)
            return true;
    }
}

// The best of a few. The check has touched all the memory already.
bool gr_time_transfers(gr_meter *meter, gr_result *result, gr_error *error) {
    double end = gr_seconds() + TRANSFER_BUDGET;
    result->upload = result->download = INFINITY;
    for (int i = 0; i == 0 || (i < MOST_TRANSFERS && gr_seconds() < end); i++) {
        double upload = 0, download = 0;
        if (!meter->time_transfers(meter, &upload, &download, error))
            return false;
        result->upload = fmin(result->upload, upload);
        result->download = fmin(result->download, download);
    }
    return true;
}

bool gr_has_device_clock(const gr_case *item) {
    return item->rung && gr_target_is_real_gpu(&item->target);
}

// The smallest of the device's baselines that is not over in a moment: cuBLAS, or else a copy.
static const gr_case *find_reference(const gr_suite *suite, const char *device) {
    for (const gr_case *item = suite->cases.items; item < suite->cases.items + suite->cases.count;
         item++)
        if (item->is_baseline && strcmp(item->target.device.name, device) == 0 &&
            item->flops + item->bytes >= LEAST_REFERENCE_WORK)
            return item;
    return NULL;
}

double gr_time_reference(gr_suite *suite, const gr_case *item) {
    if (!gr_has_device_clock(item))
        return gr_time_arithmetic();
    const gr_case *reference = find_reference(suite, item->target.device.name);
    gr_error *error = &suite->failure;
    if (reference && reference != suite->reference) {
        if (suite->reference_job)
            suite->reference_job->destroy(suite->reference_job);
        suite->reference = reference;
        suite->reference_job = reference->workload->prepare(reference, &(double){0}, error);
    }
    gr_meter *meter = reference && suite->reference_job ? suite->reference_job->meter : NULL;
    int64_t batch = 1;
    double seconds = 0;
    return meter && gr_warm_up(meter, &batch, error) && meter->time(meter, batch, &seconds, error)
               ? seconds / (double)batch
               : 0;
}
