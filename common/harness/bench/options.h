// The command line of gradus-bench, but for Google Benchmark's own options.
#pragma once

#include "base/options.h"

// A text that was not given is NULL, and a number 0.
typedef struct gr_bench_options {
    const char *device, *chapter;
    const char *save, *baseline, *html, *load;
    gr_text_list merges;
    int64_t rounds;
    double threshold, stress_seconds;
    bool overwrite, strict, sweep, cpu_table, list_devices;

    // Google Benchmark's, which it keeps to itself.
    const char *filter;
    bool has_min_time, has_out, prints_json, lists_only;
} gr_bench_options;

// Before Google Benchmark takes its own words out of the list, and after.
void gr_peek_at_options(int argc, char **argv, gr_bench_options *chosen);
bool gr_parse_bench_options(int argc, char **argv, gr_bench_options *chosen, gr_error *error);

void gr_print_bench_usage(void);
