// Decides when a trace is worth planning and compiling. Until then it is interpreted.
//
// Nobody knows how often a trace will come again. So each run counts what fusion would have saved,
// and a cost is paid once the savings cover it. Both are estimates, in nanoseconds, that follow
// from the trace alone. No clock is read, and so a program makes the same choices on every run.
#pragma once

#include "passes/program.h"

enum { GR_KNOWN_TRACES = 32, GR_RUNS_OF_A_LOOP = 16 };

typedef struct gr_tally {
    uint64_t hash;
    int64_t runs;
    bool is_large;
    double saved;        // and not yet spent
    double price;        // of the kernels that an outline lacked when it was last planned
    gr_program *program; // a trace's, or NULL
} gr_tally;

// Starts zeroed. A program serves one trace, but its kernels serve all with the same outline, so
// the two are paid for separately. In each list the latest comes first.
typedef struct gr_history {
    gr_tally traces[GR_KNOWN_TRACES], outlines[GR_KNOWN_TRACES];
    double balance; // all savings, less all costs
} gr_history;

// What an op costs in a kernel of its own, beyond its arithmetic.
typedef struct gr_overheads {
    double per_launch, per_byte;
} gr_overheads;

// Counts a run of the trace, and returns its tally. The calls below are about that trace.
gr_tally *gr_count_run(gr_history *history, const gr_trace *sealed, uint64_t hash,
                       gr_overheads overheads);

// Each returns whether the savings cover the cost, and if so spends them.
bool gr_pay_for_planning(gr_history *history, const gr_trace *sealed);
bool gr_pay_for_compiling(gr_history *history, const gr_kernel *new_kernels);

void gr_forget_history(gr_history *history);
