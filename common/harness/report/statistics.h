// Whether one set of times is slower than another, on a machine whose speed keeps changing.
#pragma once

#include "harness/report/results.h"

typedef struct gr_shift {
    bool known;          // both have enough samples
    double change;       // the best estimate: 0.2 is a fifth slower
    bool slower, faster; // by more than the threshold, and not by chance
} gr_shift;

gr_shift gr_compare_samples(const gr_record *then, const gr_record *now, double threshold);
