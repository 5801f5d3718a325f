// Gets a job on a GPU ready for the clock.
#include "harness/bench/suite.h"

#include "base/clock.h"

#include <math.h>

// One launch and the events around it cost microseconds. Launches that are queued back to back
// overlap that cost with the work before them, so short ones are timed in batches.
#define SHORTEST_BATCH 2e-3  // seconds
#define WARM_UP 0.03         // seconds
#define TRANSFER_BUDGET 0.03 // seconds
enum { LARGEST_BATCH = 1024, MOST_TRANSFERS = 5 };

bool gr_warm_up(gr_meter *meter, int64_t *batch, gr_error *error) {
    double end = gr_seconds() + WARM_UP;
    for (*batch = 1;;) {
        double seconds = 0;
        if (!meter->time(meter, *batch, &seconds, error))
            return false;
        if (seconds < SHORTEST_BATCH && *batch < LARGEST_BATCH)
            *batch *= 2;
        else if (gr_seconds() >= end)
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
