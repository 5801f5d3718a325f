// Google Benchmark, as C sees it.
#pragma once

#include "harness/bench/options.h"
#include "harness/bench/suite.h"

// Takes Google Benchmark's options out of the list. With --help it prints, and exits.
void gr_driver_start(int *argc, char **argv);
void gr_driver_stop(void);

// Adds a line to the context of the results.
void gr_driver_describe(const char *key, const char *value);

// Times the cases that are `wanted` and match the filter, round after round, so that each one's
// samples are spread over the whole run. The first round is printed unless `quiet`.
// Returns Google Benchmark's JSON, to be given to gr_free; it is empty if the cases were only
// listed.
char *gr_driver_run(gr_suite *suite, const gr_bench_options *chosen, int rounds, bool quiet,
                    gr_error *error);
